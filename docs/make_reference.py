"""Writes the pages that are made from the code: `python -m docs.make_reference`."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from mxinspect import ops
from mxinspect.backends.onnx import translating
from mxinspect.checks.finding import Rule
from mxinspect.checks.rules import RULES
from mxinspect.cli import arguments
from mxinspect.export.torch_source import engine as torch_engine
from mxinspect.model import Edge, Graph, Model, Node
from mxinspect.model.graph import VARIABLE
from mxinspect.transforms import draws

_MADE = "<!-- Made from the code by `python -m docs.make_reference`. Do not edit. -->"


def _table(*rows: Iterable[str]) -> list[str]:
    """The first row is the header."""
    header, *body = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return ["", header, "|---" * header.count(" |") + "|", *body]


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


# The command line


def command_line() -> Iterator[str]:
    program, commands = arguments.parsers(errors_as_json=False)
    yield from ["# The command line", "", _MADE, "", str(program.epilog), ""]
    yield "[Jobs](jobs.md) has examples, and [the API page](api.md#json) the keys that `--json` prints."
    yield from _table(
        ["Command", "What it does"],
        *([f"[`{name}`](#{name})", str(each.description)] for name, each in commands.items()),
    )
    for name, command in commands.items():
        yield from ["", f"## {name}", "", str(command.description)]
        for title, text, actions in _groups(command):
            if text:
                yield from ["", f"With {title}: {text}"]
            yield from _table(["Argument", "Meaning"], *map(_argument_row, actions))


def _groups(command: argparse.ArgumentParser) -> list[tuple[str | None, str | None, list[argparse.Action]]]:
    """The plain arguments, and then each group that has a description."""
    described = [(x.title, x.description, x._group_actions) for x in command._action_groups if x.description]
    grouped = [action for *_, actions in described for action in actions]
    plain = [action for action in command._actions if action not in grouped and action.dest != "help"]
    return [(None, None, plain), *described] if plain else described


def _argument_row(action: argparse.Action) -> list[str]:
    value = "|".join(action.choices) if action.choices else action.metavar
    spelling = " ".join(map(str, filter(None, [", ".join(action.option_strings), value])))
    required = " (required)" if action.required and action.option_strings else ""
    return [f"`{spelling}`{required}", action.help or ""]


# Operators

_OPERATORS = """\
Every forward operator of MXNet 1.9.1. All can be read, checked and drawn, and the columns say what runs each.
PyTorch stands for the engine and exported source, and ONNX for ONNX Runtime and the file. MXNet may still
lack a kernel for a device or a dtype.

A few [attribute values](export.md#what-is-refused) are refused, by name and before anything runs.
`mxinspect check PATH --csv FILE` tells which engines and formats take a given checkpoint. For an operator
that is missing, [write a replacement](own-code.md#operators)."""


def operators() -> Iterator[str]:
    tables = torch_engine.operators(), translating.OPERATORS
    described = sorted(set(ops.OPERATORS.values()), key=lambda x: (x.name.lstrip("_").lower(), x.name))
    rows = [
        [_code([x.name, *x.aliases]), _in_mxnet(x), *(_in(table, x) for table in tables)] for x in described
    ]
    header = ["Operator, and its aliases", "MXNet", "PyTorch", "ONNX"]
    portable = [row for row in rows if row[2:] != ["no", "no"]]
    others = [row for row in rows if row not in portable]
    yield from ["# Operators", "", _MADE, "", _OPERATORS]
    yield from ["", "## In PyTorch or ONNX", "", f"{len(portable)} operators.", *_table(header, *portable)]
    yield from ["", "## In neither", "", f"{len(others)} operators."]
    yield from _table(header[:2], *(row[:2] for row in others))


def _in_mxnet(operator: ops.Operator) -> str:
    """Whether it needs more than the stock wheel. A kernel may still be missing on a device or in a dtype."""
    needs = {
        ops.CUDA_BUILD: "a CUDA build",
        ops.CUSTOM: "with your code",
        ops.CALLBACK: "no",
        ops.FUSED: "on a CPU",
    }
    return next((text for trait, text in needs.items() if operator.traits.get(trait) == ""), "yes")


def _in(table: Iterable[str], operator: ops.Operator) -> str:
    """How a back end with this table takes the operator, after the passes that all exports share."""
    if parts := _parts_of_draw(operator):
        return "yes" if parts <= set(table) else "no"
    if operator.name in table:
        return "yes"
    if operator.at_inference in table:
        return "as at inference"
    if operator.portable in table:
        return f"as `{operator.portable}`"
    is_fused_or_int8 = {ops.QUANTIZED, ops.RESCALES, ops.FUSED, ops.ENDS_IN_RELU} & operator.traits.keys()
    if is_fused_or_int8 and (not operator.plain or operator.plain in table):
        return "dequantized"
    return "no"


def _parts_of_draw(operator: ops.Operator) -> set[str]:
    """The operators that a random draw is rewritten to. Any other operator has none."""
    numeric = [name for name, each in operator.attributes.items() if each.kind in ("float", "long")]
    numbers = {name: str(place) for place, name in enumerate(numeric, 1)}  # so that low is under high
    node = Node(operator.name, "draw", numbers)
    if not draws.is_draw(node):
        return set()
    signature = ops.signature_of(node)
    count = len(signature.expected or ()) if signature else 0
    inputs = [Node(VARIABLE, f"data{number}") for number in range(count)]
    node = node.with_inputs([Edge(number, 0) for number in range(count)])
    graph = Graph((*inputs, node), (Edge(count, 0),))
    rewritten = draws.with_standard_draws(Model(graph)).model.require_graph("The manual")
    return {ops.canonical_name(x.op) for x in rewritten.nodes if not x.is_variable}


# Findings

_FAMILIES = {
    "file": "Files",
    "format": "Formats",
    "graph": "Weights with no graph",
    "names": "Names",
    "dtype": "Dtypes",
    "shape": "Shapes",
    "input": "Inputs",
    "values": "Values",
    "op": "Operators",
}

_FINDINGS = """\
`mxinspect check PATH` and `checkpoint.findings()` give one finding for each cause of trouble. Search this
page for a code, or for a few words of MXNet's error.

| Severity | Meaning |
|---|---|
| error | Stock MXNet 1.9.1 cannot load it, or computes nonsense. `check` exits with 1 |
| warning | The checkpoint is sound, but a usual way to load or run it fails |
| note | Worth knowing |

A **safe** fix gives provably the same model, and `mxinspect fix PATH -o PREFIX` or `checkpoint.fix()` applies
it. An **unsafe** fix is a reasoned guess: `check` shows it, and `--unsafe` or `unsafe=True` applies it. No
fix makes up a weight. If an error would remain, `mxinspect fix` writes nothing.

`--quick` reads no values. It skips the rules marked "reads values", and calls a dtype fix that involves
integer arrays unsafe, where a full check may prove it safe.

## Getting going again

`mxinspect check PATH --code` and `checkpoint.loading_code()` give the lines of stock MXNet that load the
checkpoint, with its inputs' names, order and dtypes. If stock MXNet cannot read the files as they are, a
comment says how to write a copy that it can, and the lines load that copy.

## By MXNet's message

`…` stands for what varies.

| Stock MXNet says | Possible causes |
|---|---|"""


def findings() -> list[str]:
    rules: list[Rule] = [module.RULE for module in RULES]
    causes = defaultdict(list)
    for rule in rules:
        for message in rule.stock:
            causes[_quoted(message)].append(f"[{rule.code}](#{rule.code})")
    lines = ["# Findings", "", _MADE, "", _FINDINGS]
    lines += [f"| {message} | {', '.join(links)} |" for message, links in causes.items()]
    by_family = defaultdict(list)
    for rule in rules:
        by_family[_FAMILIES[rule.code.partition("-")[0]]].append(rule)
    for family in _FAMILIES.values():
        lines += ["", f"## {family}"]
        for rule in by_family[family]:
            lines += _entry(rule)
    return lines


def _quoted(message: str) -> str:
    return f"`{message.replace('{name}', '…')}`"


def _entry(rule: Rule) -> list[str]:
    said = " or ".join(map(_quoted, rule.stock))
    stock = " ".join(filter(None, [said and f"{said}.", rule.stock_note]))
    tags = rule.severity + (", reads values" if rule.reads_values else "")
    heading = ["", f"### {rule.code}", "", f"**{rule.title}** ({tags}). {rule.cause}"]
    return [*heading, "", f"- Stock MXNet: {stock}", f"- What to do: {rule.remedy}"]


PAGES = {"command-line.md": command_line, "operators.md": operators, "findings.md": findings}


def page(name: str) -> str:
    return "\n".join(PAGES[name]()) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        Path(__file__).with_name(name).write_bytes(page(name).encode())
