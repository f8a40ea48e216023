"""Writes docs/findings.md from the rules: `python docs/make_findings.py > docs/findings.md`."""

import sys
from collections import defaultdict

from mxinspect.checks.finding import Rule
from mxinspect.checks.rules import RULES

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

_INTRODUCTION = """\
# Findings

<!-- Made from mxinspect/checks/rules by `python docs/make_findings.py > docs/findings.md`. -->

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


def page() -> str:
    rules: list[Rule] = [module.RULE for module in RULES]
    causes = defaultdict(list)
    for rule in rules:
        for message in rule.stock:
            causes[_quoted(message)].append(f"[{rule.code}](#{rule.code})")
    lines = [_INTRODUCTION, *(f"| {message} | {', '.join(links)} |" for message, links in causes.items())]
    by_family = defaultdict(list)
    for rule in rules:
        by_family[_FAMILIES[rule.code.partition("-")[0]]].append(rule)
    for family in _FAMILIES.values():
        lines += ["", f"## {family}"]
        for rule in by_family[family]:
            lines += _entry(rule)
    return "\n".join(lines) + "\n"


def _quoted(message: str) -> str:
    return f"`{message.replace('{name}', '…')}`"


def _entry(rule: Rule) -> list[str]:
    said = " or ".join(map(_quoted, rule.stock))
    stock = " ".join(filter(None, [said and f"{said}.", rule.stock_note]))
    tags = rule.severity + (", reads values" if rule.reads_values else "")
    heading = ["", f"### {rule.code}", "", f"**{rule.title}** ({tags}). {rule.cause}"]
    return [*heading, "", f"- Stock MXNet: {stock}", f"- What to do: {rule.remedy}"]


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
