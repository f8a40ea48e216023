"""The forms that the public calls take their arguments in, for type checkers."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypedDict

from numpy.typing import ArrayLike, DTypeLike

from mxinspect.formats.pictures import Images
from mxinspect.progress import Progress

Path = str | os.PathLike[str]


class Block(Protocol):
    """A Gluon block."""

    def collect_params(self) -> object: ...


class NDArray(Protocol):
    """An array of MXNet's."""

    def asnumpy(self) -> ArrayLike: ...


# Values, pictures, a shape, a dtype, or text such as "1x3x224x224:float16".
Input = ArrayLike | NDArray | Images | DTypeLike
# An .npz file, a dict by name, one for each data input in order, or the only one.
Inputs = Path | Mapping[str, Input] | Sequence[Input] | Input
Batches = Inputs | Iterable[Inputs]
# Class numbers: an array, an .npz file, or an array for each batch.
Labels = Path | ArrayLike | NDArray | Iterable[ArrayLike | NDArray]
# The user's own error, from the outputs and the reference's: two lists of NumPy arrays.
Measure = Callable[[list[Any], list[Any]], float]
# By a node's name, a glob or its position. No union of those would admit a dict[str, str].
Pins = Mapping[Any, str]
# A Python file, or the functions that replace operators, by name.
Operators = Path | Mapping[str, Callable[..., Any]]


class PlanOptions(TypedDict, total=False):
    pin: Pins | None
    keep_io: bool
    prove: bool
    tolerance: float | None
    inputs: Batches | None
    labels: Labels | None
    measure: Measure | None
    device: str
    engine: str
    progress: Progress | None
