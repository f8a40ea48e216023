"""The dtype of every tensor, the inputs, and every mismatch, in one pass."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from mxinspect.inference.caching import cached_by_model
from mxinspect.inference.dtypes.mismatches import Blame
from mxinspect.inference.dtypes.solver import FED_ROLES, Solver
from mxinspect.inference.dtypes.survey import Survey, survey
from mxinspect.inference.result import Inference, Input
from mxinspect.model import Model, NodeId, Tensor

_GLUON_INPUT = re.compile(r"data(\d{1,9})")


def with_keys(model: Model) -> Model:
    """The model with each array that the graph reads marked `arg` or `aux`, as `load_checkpoint` needs."""
    if model.graph is None or not model.arrays:
        return model
    inference = infer(model)

    def kind(name: str, saved_as: str | None) -> str:
        if name in inference.aux:
            return "aux"
        # An operator that we do not know may have auxiliary states.
        return "arg" if name in inference.parameters and not inference.unknown else saved_as or "arg"

    kinds = [kind(array.name, array.kind) if array.name else array.kind for array in model.arrays]
    if kinds == [array.kind for array in model.arrays]:
        return model  # the same one, so that it is not inferred again
    arrays = (array._replace(kind=new) for array, new in zip(model.arrays, kinds, strict=True))
    return model._replace(arrays=tuple(arrays))


@cached_by_model
def infer(model: Model) -> Inference:
    graph = model.require_graph("Inferring dtypes")
    known, placed_nodes = survey(model, graph), graph.placed_nodes()
    blame = cache(lambda: Blame(Solver(known)))  # with nothing to solve, only a "why" needs it
    dtypes: dict[Tensor, str | None]
    if known.names_only_float32():
        read = (tensor for index in graph.visiting_order() for tensor in placed_nodes[index].sources)
        dtypes, mismatches = dict.fromkeys(_tensors(known, read), "float32"), []
    else:
        solver = blame().solver
        dtypes, mismatches = _dtypes(solver, _tensors(known, solver.groups)), blame().mismatches()
    inputs: dict[str, Input] = {}
    parameters: dict[str, NodeId] = {}
    for index, role in known.roles.items():
        node_id, node, tensor, _ = placed_nodes[index]
        if role in FED_ROLES:
            given = model.inputs.get(node.name)
            shape = given.shape if given and given.shape is not None else node.declared_shape
            inputs.setdefault(node.name, Input(node.name, role, dtypes[tensor] or "float32", shape, node_id))
        else:
            parameters.setdefault(node.name, node_id)
    aux = frozenset(graph.nodes[index].name for index, role in known.roles.items() if role == "aux")
    return Inference(
        dtypes,
        known.signatures,
        tuple(known.unknown),
        _in_call_order(list(inputs.values())),
        parameters,
        aux,
        tuple(mismatches),
        lambda tensor: blame().why(tensor),
    )


def _in_call_order(inputs: Sequence[Input]) -> tuple[Input, ...]:
    """MXNet lists inputs as the graph comes to them, but Gluon's numbers give the order of the call."""
    numbers = {fed: int(match[1]) for fed in inputs if (match := _GLUON_INPUT.fullmatch(fed.name))}
    by_number = iter(sorted(numbers, key=numbers.__getitem__))
    return tuple(next(by_number) if fed in numbers else fed for fed in inputs)


def _tensors(known: Survey, read: Iterable[Tensor]) -> list[Tensor]:
    """In the order of the nodes. What is `read` may be a hidden output, or an unknown operator's."""
    graph = known.graph
    if any(node.subgraphs for node in graph.nodes):
        firsts = [Tensor(node_id) for node_id, _ in graph.walk()]
    else:
        firsts = [placed.tensor for placed in graph.placed_nodes()]
    others = {tensor for tensor in (*read, *(head.within(()) for head in graph.heads)) if tensor.output}
    for node_id, signature in known.signatures.items():
        if len(signature.outputs) > 1:
            others.update(Tensor(node_id, number) for number in range(1, len(signature.outputs)))
    return sorted([*firsts, *others]) if others else firsts


def _dtypes(solver: Solver, tensors: list[Tensor]) -> dict[Tensor, str | None]:
    groups = list(map(solver.groups.__getitem__, tensors))
    by_group = {group: group.dtype() for group in set(groups)}
    dtypes = dict(zip(tensors, map(by_group.__getitem__, groups), strict=True))
    if solver.unknown:
        dtypes.update({tensor: None for tensor in tensors if tensor.node in solver.unknown})
    return dtypes
