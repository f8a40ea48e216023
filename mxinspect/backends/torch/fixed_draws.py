"""Makes any PyTorch code draw what transforms/fixed_draws.py makes a graph draw."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from mxinspect.transforms import fixed_draws
from mxinspect.transforms.draws import GAMMA, NORMAL, POISSON, UNIFORM

_DRAWS: dict[Any, str] = {
    torch.rand: UNIFORM,
    torch.rand_like: UNIFORM,
    torch.randn: NORMAL,
    torch.randn_like: NORMAL,
    torch._standard_gamma: GAMMA,
    torch.poisson: POISSON,
}


class FixedDraws(TorchFunctionMode):
    """Use it in a `with` block."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        op = _DRAWS.get(func)
        if op in (GAMMA, POISSON) and args:
            return fixed_draws.positive(args[0], _noise(op, args[0]))
        result = func(*args, **(kwargs or {}))
        return _noise(op, result) if op else result


def _noise(op: str, like: torch.Tensor) -> torch.Tensor:
    period = torch.from_numpy(fixed_draws.noise(op)).to(like.dtype)
    return period[torch.arange(like.numel()) % fixed_draws.PERIOD].reshape(like.shape).to(like.device)
