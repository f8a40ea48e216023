"""Normalisations."""

import math

from mxinspect.export.torch_source import weights
from mxinspect.export.torch_source.program import Argument
from mxinspect.export.torch_source.rules import Made, OperatorCall, rule
from mxinspect.export.torch_source.spelling import axes_of, literal, number, short
from mxinspect.model.dtypes import NARROW

_AXES_OF_BATCH_NORM = {2: 1, 3: 1, 4: 2, 5: 3}  # by the rank of the data


def _eps(call: OperatorCall) -> Argument:
    return Argument("eps", literal(short(call.attrs.eps)), "1e-05")


@rule("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm")
def batch_norm(call: OperatorCall) -> Made:
    """MXNet's momentum is the share of the old statistics, and PyTorch's that of the new."""
    a, held = call.attrs, call.weights("weight", "bias", "running_mean", "running_var")
    if not held or call.rank() not in _AXES_OF_BATCH_NORM:
        return None
    if a.fix_gamma:
        held["weight"] = weights.ones_like(held["weight"])
    layer = call.layer(
        "bn",
        f"nn.BatchNorm{_AXES_OF_BATCH_NORM[call.rank()]}d",
        [
            Argument("in_channels", str(held["bias"].array.size)),
            _eps(call),
            Argument("momentum", literal(round(1 - short(a.momentum), 9)), "0.1"),
        ],
        held,
        frozen=["weight"] if a.fix_gamma else [],
        stays_in_eval=a.use_global_stats,
    )
    axis = getattr(a, "axis", 1)
    return call.channels_back(f"{layer}({call.channels_second(axis)})", axis, is_fresh=True)


@rule("LayerNorm")
def layer_norm(call: OperatorCall) -> Made:
    axis, is_last = call.attrs.axis, call.attrs.axis in (-1, call.rank() - 1)
    if not (held := call.weights("weight", "bias")):
        return None
    layer = call.layer(
        "norm", "nn.LayerNorm", [Argument("features", str(held["bias"].array.size)), _eps(call)], held
    )
    return f"{layer}({call.x})" if is_last else f"{layer}({call.x}.movedim({axis}, -1)).movedim(-1, {axis})"


@rule("InstanceNorm")
def instance_norm(call: OperatorCall) -> Made:
    """PyTorch's layer refuses a single pixel."""
    held, shape = call.weights("weight", "bias"), call.example() or ()
    if not held or not 3 <= len(shape) <= 5 or math.prod(shape[2:]) == 1:
        return None
    arguments = [Argument("in_channels", str(shape[1])), _eps(call), Argument("affine", "True", "False")]
    return f"{call.layer('norm', f'nn.InstanceNorm{len(shape) - 2}d', arguments, held)}({call.x})"


@rule("LRN")
def local_response_norm(call: OperatorCall) -> Made:
    a = call.attrs
    if call.dtypes[0] in NARROW or a.nsize % 2 == 0:
        return None
    arguments = [
        Argument("size", str(a.nsize)),
        Argument("alpha", number(a.alpha), "0.0001"),
        Argument("beta", number(a.beta), "0.75"),
        Argument("k", number(a.knorm), "1"),
    ]
    return f"{call.layer('norm', 'nn.LocalResponseNorm', arguments)}({call.x})"


@rule("L2Normalization")
def l2_normalization(call: OperatorCall) -> Made:
    """`F.normalize` has its epsilon outside the root."""
    mode, x = call.attrs.mode, call.x
    axes = tuple(range(2 if mode == "spatial" else 1, 2 if mode == "channel" else call.rank()))
    if call.dtypes[0] in NARROW or not axes:
        return None
    total = f"{x}.square().sum({axes_of(axes)}, keepdim=True)"
    return f"{x} / torch.sqrt({total} + {number(call.attrs.eps)})"
