"""A part of a model as a model of its own."""

from collections.abc import Iterable, Mapping
from itertools import count

from mxinspect.errors import CannotRepair, WrongCall
from mxinspect.inference import infer
from mxinspect.model import Edge, Graph, Model, Node, NodeId, edit
from mxinspect.model.graph import VARIABLE
from mxinspect.model.model import Applied
from mxinspect.model.values import saved_arrays
from mxinspect.text import counted, listed, printable
from mxinspect.transforms.pruning import variable_names
from mxinspect.transforms.stated_inputs import with_inputs_stated
from mxinspect.transforms.tensor_names import Edges, TensorNames

Names = str | int | Iterable[str | int] | None
# A model, and for each of its variables the tensor that it is in the original.
Part = tuple[Model, dict[str, Edge]]


def cut(model: Model, outputs: Names = None, start: Names = None) -> Model:
    """What leads from the tensors of `start` (or else the inputs) to `outputs` (or else the outputs).

    Each is a name, or the index of a top-level node. A node with several outputs stands for them all.
    """
    graph = model.require_graph("A cut")
    saved_arrays(model)  # a damaged params file must not end as a graph alone
    names = TensorNames(graph)
    ends, starts = _found(model, names, outputs, "outputs"), _found(model, names, start, "start")
    if not ends and not starts:
        raise WrongCall("A cut needs a tensor to end at (outputs) or to start at (start).")
    heads = [edge for edges in ends.values() for edge in edges] or list(graph.heads)
    opened = _openings(model, graph, names, starts)
    part, sources = _part(model, graph, heads, {edge: names.output_name(edge) for edge in opened})
    if unread := [name for name, edges in starts.items() if not set(edges) & set(sources.values())]:
        ending = listed(map(names.label, heads))
        raise WrongCall(printable(f"{model.name}: no path leads from {listed(unread)} to {ending}."))
    _require_no_misnamed_arrays(part, model)
    part = with_inputs_stated(part, model, sources)
    return part._replace(applied=(*model.applied, Applied("cut", _description(part, model, ends, starts))))


def _found(model: Model, names: TensorNames, given: Names, argument: str) -> dict[str, Edges]:
    """By a name that picks nothing else."""
    if given is None:
        return {}
    found: dict[str, Edges] = {}
    for name in [given] if isinstance(given, str) or not isinstance(given, Iterable) else given:
        if isinstance(name, bool) or not (isinstance(name, str) or hasattr(name, "__index__")):
            raise WrongCall(f"{argument} takes the names of tensors, not {type(name).__name__}.")
        try:
            edges = names.find(name if isinstance(name, str) else int(name))
        except WrongCall as error:
            raise WrongCall(f"{printable(model.name)}: {error}") from None
        label = names.label(edges[0]) if len(edges) == 1 else names.labels[edges[0].node]
        if any(set(edges) & set(earlier) for earlier in found.values()):
            raise WrongCall(printable(f"{model.name}: {label} is named twice in {argument}."))
        found[label] = edges
    return found


def _openings(model: Model, graph: Graph, names: TensorNames, starts: Mapping[str, Edges]) -> list[Edge]:
    """The tensors that become inputs. One that is an input already stays as it is."""
    edges = [edge for edges in starts.values() for edge in edges]
    parameters = set(infer(model).parameters.values())
    if weights := [names.label(edge) for edge in edges if (edge.node,) in parameters]:
        raise WrongCall(
            printable(f"{model.name}: {weights[0]} is a parameter. Start at a layer's output, or an input.")
        )
    return [edge for edge in edges if not graph.nodes[edge.node].is_variable]


def _part(model: Model, graph: Graph, heads: list[Edge], opened: Mapping[Edge, str]) -> Part:
    edited = edit.cut(graph, heads, {edge: Node(VARIABLE, name) for edge, name in opened.items()})
    variables = (Edge(index) for index, node in enumerate(graph.nodes) if node.is_variable)
    places = {edge: at.node for edge in (*variables, *opened) if (at := edited.tensor(edge.within(())))}
    part = edit.with_pruned_graph(model, edited.graph)
    read = variable_names(edited.graph)
    part = part._replace(arrays=part.arrays and tuple(x for x in part.arrays if x.name in read))
    named = edit.rename(edited.graph, _input_names(part, [places[x] for x in opened if x in places])).graph
    return part._replace(graph=named), {named.at(place).name: edge for edge, place in places.items()}


def _input_names(part: Model, new: list[NodeId]) -> dict[NodeId, str]:
    """New inputs keep the names of their tensors, unless one of Gluon's names for inputs serves better."""
    taken = variable_names(part.require_graph("A cut"))
    data = {fed.node for fed in infer(part).inputs if fed.role == "data"}
    if len(new) == 1 and data <= set(new) and "data" not in taken:  # stock code expects that name
        return {new[0]: "data"}
    if set(new) <= data:
        return {}
    # Under its tensor's name, one would pass for a label or a weight.
    free = (name for number in count() if (name := f"data{number}") not in taken)
    return dict(zip(new, free, strict=False))


def _require_no_misnamed_arrays(part: Model, original: Model) -> None:
    saved = original.saved()
    read, read_before = (variable_names(model.require_graph("A cut")) for model in (part, original))
    missing = [name for name in infer(original).parameters if name in read and name not in saved]
    if missing and saved.keys() - read_before:
        raise CannotRepair(
            printable(
                f"{original.name}: no array is named {listed(missing, 2)}, and a cut would drop the unused "
                "arrays, which may be the same under other names. Run `fix` first."
            )
        )


def _description(part: Model, original: Model, ends: Iterable[str], starts: Iterable[str]) -> str:
    places = [f"{verb} at {listed(names)}" for verb, names in (("start", starts), ("end", ends)) if names]
    dropped = len(original.arrays or ()) - len(part.arrays or ())
    also = f", and drop {counted(dropped, 'unused array')}" if dropped else ""
    takes = listed((fed.name for fed in infer(part).inputs), 8) or "no input"
    return printable(f"Cut the graph to {' and '.join(places)}{also}. It takes {takes}.")
