"""A block's graph, and which saved array each of its parameters takes. No value is read."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from mxinspect.checks.zoo import keys
from mxinspect.errors import WrongCall
from mxinspect.gluon.symbols import graph_of
from mxinspect.inference.shapes import fits
from mxinspect.model import Graph
from mxinspect.text import counted, listed, shape_text

Shapes = Mapping[str, tuple[int, ...] | None]


class Blueprint(NamedTuple):
    graph: Graph
    keys: dict[str, str]  # the saved array's name, for each parameter that the graph reads
    aux: frozenset[str]


def blueprint_of(block: Any, outputs: Any, saved: Shapes, skip_constants: bool) -> Blueprint:
    """`outputs` are the traced block's. With `skip_constants`, the file may hold constants that it lacks."""
    read = set(outputs.list_inputs())
    parameters = {name: p for name, p in block.collect_params().items() if name in read}
    attempts = [_paired(naming, saved) for naming in _namings(block, read)]

    def problems(pairs: Mapping[str, str]) -> dict[str, list[str]]:
        """`pairs` has each key of a naming, as the file spells it, with its parameter's name."""
        found = {name for key, name in pairs.items() if key in saved}
        return {
            "missing from the file": [k for k, name in pairs.items() if name in read and name not in found],
            "not in the block": [
                key or "(no name)"
                for key in saved
                if key not in pairs and (keys.is_learned(key) or not skip_constants)
            ],
            "of another shape": [
                f"{key} (saved {shape_text(saved[key])}, needed {shape_text(_shape(parameters[name]))})"
                for key, name in pairs.items()
                if key in saved and name in read and not _fits(_shape(parameters[name]), saved[key])
            ],
        }

    best = min(attempts, key=lambda pairs: sum(map(len, problems(pairs).values())))
    said = [
        f"{counted(len(x), 'array')} {problem}: {listed(x)}" for problem, x in problems(best).items() if x
    ]
    if said:
        raise WrongCall(f"the arrays do not fit the block. {'; '.join(said)}.")
    taken = {name: key for key, name in best.items() if key in saved}
    aux = frozenset(outputs.list_auxiliary_states())
    return Blueprint(graph_of(outputs), {name: taken[name] for name in parameters}, aux)


def _namings(block: Any, read: Collection[str]) -> list[dict[str, str]]:
    """Parameters' names by key, as `save_parameters`, `collect_params().save` and `export` write them."""
    names = list(block.collect_params())
    return [
        {path: parameter.name for path, parameter in block._collect_params_with_prefix().items()},
        {name: name for name in names},
        {name.removeprefix(block.prefix): name for name in names},
        {name: name for name in names if name in read},
    ]


def _paired(naming: dict[str, str], saved: Collection[str]) -> dict[str, str]:
    """The naming with the file's own keys, if they differ from it only in the prefix and the counters."""
    ours, theirs = keys.canonical(naming), keys.canonical(saved)
    if ours.keys() != theirs.keys():
        return naming
    return {theirs[form]: naming[key] for form, key in ours.items()}


def _shape(parameter: Any) -> tuple[int | None, ...] | None:
    return None if parameter.shape is None else tuple(n if n > 0 else None for n in parameter.shape)


def _fits(needed: tuple[int | None, ...] | None, saved: tuple[int, ...] | None) -> bool:
    return saved is not None and fits(saved, needed)
