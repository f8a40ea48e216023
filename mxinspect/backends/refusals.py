"""Combinations of attributes that neither the PyTorch nor the ONNX operators support.

Each function gives the combination as text, or None. They are kept apart from the operators because exporting
source asks them too, and does not import torch.
"""

from types import SimpleNamespace

_SPATIAL_RANKS = (1, 2, 3)


def unusual_kernel(attrs: SimpleNamespace) -> str | None:
    for name in ("stride", "dilate", "pad"):
        if len(getattr(attrs, name)) not in (0, len(attrs.kernel)):
            return f"kernel={attrs.kernel} and {name}={getattr(attrs, name)}"
    return None if len(attrs.kernel) in _SPATIAL_RANKS else f"kernel={attrs.kernel}"


def unusual_pooling(attrs: SimpleNamespace) -> str | None:
    if attrs.pool_type == "lp" and attrs.p_value not in (1, 2, 3):
        return f"p_value={attrs.p_value}"
    return None if attrs.global_pool or len(attrs.kernel) in _SPATIAL_RANKS else f"kernel={attrs.kernel}"


def unusual_pooling_v1(attrs: SimpleNamespace) -> str | None:
    return None if attrs.global_pool or len(attrs.kernel) == 2 else f"kernel={attrs.kernel}"


def matrix_norm(attrs: SimpleNamespace) -> str | None:
    is_by_element = attrs.flag in (-2, 1) or len(attrs.axis or ()) == 1
    return None if is_by_element else "a norm of matrices other than Frobenius's"


def projection_outside_lstm(attrs: SimpleNamespace) -> str | None:
    return f"a projection in mode {attrs.mode}" if attrs.projection_size and attrs.mode != "lstm" else None
