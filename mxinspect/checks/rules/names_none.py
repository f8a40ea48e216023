from collections.abc import Iterator
from functools import partial

from mxinspect import inference
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Fix, Rule
from mxinspect.checks.wording import NOT_A_DICT
from mxinspect.inference.shapes import fits
from mxinspect.model import Model
from mxinspect.text import counted, listed

RULE = Rule(
    code="names-none",
    severity="error",
    title="The arrays have no names",
    cause="The file was saved from a list, not a dict, so only their order says what the arrays are.",
    remedy="The unsafe fix names them in the graph's order, if their number and shapes confirm it.",
    stock=(NOT_A_DICT,),
)


def find(facts: Facts) -> Iterator[Finding]:
    if facts.saved.keys() != {""} or not facts.inference or not facts.parameters:
        return
    wanted, aux = facts.wanted_shapes, facts.inference.aux
    facts.explained.update(["", *wanted])
    fix = None
    # `collect_params` has the graph's order. `list_arguments` leaves the auxiliary states for last.
    orders = {tuple(wanted), tuple(sorted(wanted, key=lambda name: name in aux))}
    shapes = [array.shape for array in facts.arrays]
    fitting = [x for x in orders if len(x) == len(shapes) and all(map(fits, shapes, map(wanted.get, x)))]
    if len(fitting) == 1:
        description = f"Name the arrays in the graph's order: {listed(fitting[0])}."
        renames = tuple((f"array {index}", name) for index, name in enumerate(fitting[0]))
        fix = Fix(description, False, partial(_named, fitting[0]), renames)
    headline = f"The params file is a list of {counted(len(shapes), 'array')} with no names."
    detail = (
        ""
        if fix
        else f"No single order of the graph's {counted(len(wanted), 'parameter')} fits their shapes."
    )
    yield RULE.finding(wanted, headline, detail, fix, nodes=facts.nodes_of(wanted))


def _named(names: tuple[str, ...], model: Model) -> Model:
    arrays = tuple(array._replace(name=name) for array, name in zip(model.arrays or (), names, strict=True))
    return inference.with_keys(model._replace(arrays=arrays))
