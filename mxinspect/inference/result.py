"""What inference finds."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mxinspect.model import NodeId, Tensor
from mxinspect.model.dtypes import FLOATS, ITEM_SIZES
from mxinspect.ops import Signature


class Input(NamedTuple):
    """A variable that is fed, not saved."""

    name: str
    role: str  # "data", "label" or "state"
    dtype: str  # what to feed
    shape: tuple[int | None, ...] | None  # as the user gave it, or as the graph declares it
    node: NodeId


class Mismatch(NamedTuple):
    """One cause of disagreement. `kind` says what is at fault:

    "array"     a saved array is not of the dtype that its reader requires
    "declared"  a variable's `__dtype__` is not the required dtype, though any saved array is
    "input"     the dtype that the user feeds (in `saved`) is not the required one
    "constant"  a node such as `_zeros` makes a dtype (in `declared`) that the arrays around it lack
    "operator"  a slot gets a dtype (in `declared`) that its operator cannot take
    """

    kind: str
    name: str
    operator: str  # the name of the node that reads it
    slot: str
    saved: str | None
    declared: str | None
    required: str
    reason: str
    node: NodeId  # the node called `name`
    reader: NodeId | None  # the node called `operator`
    position: int | None  # which of the reader's inputs

    @property
    def cuts_values(self) -> bool:
        """Whether the Cast that suits the operator is to an integer that cannot hold what it is given."""
        if self.kind != "operator" or self.required in FLOATS or self.declared is None:
            return False
        return self.declared in FLOATS or ITEM_SIZES[self.declared] >= ITEM_SIZES[self.required]


class Why(NamedTuple):
    text: str
    path: tuple[NodeId, ...]  # from the tensor's own node to the input, Cast or array that forces its dtype


class Inference(NamedTuple):
    """The dtypes that the graph has once the mismatches are put right."""

    dtypes: Mapping[Tensor, str | None]  # every output of every node; None past an unknown operator
    signatures: Mapping[NodeId, Signature]  # every operator that we know
    unknown: tuple[NodeId, ...]  # and the others
    inputs: tuple[Input, ...]  # in MXNet's order, but data0, data1 and so on by their numbers
    parameters: Mapping[str, NodeId]  # every other top-level variable, saved or not, in MXNet's order
    aux: frozenset[str]  # the parameters that MXNet lists as auxiliary states
    mismatches: tuple[Mismatch, ...]
    why: Callable[[Tensor], Why]
