import os
from collections.abc import Iterator

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule

RULE = Rule(
    code="file-metadata",
    severity="note",
    title="A file of shapes or class names cannot be used",
    cause="`signature.json`, `model-shapes.json` or `synset.txt` beside the checkpoint is malformed. "
    "The checkpoint does not need it: without it, shapes are guessed and classes are numbered.",
    remedy="Correct the file, or give the shapes with `--input`. [Files](files.md) has the formats.",
    stock_note="MXNet does not read these files.",
)


def find(facts: Facts) -> Iterator[Finding]:
    for path, cause in facts.model.metadata.unusable:
        name = os.path.basename(path)
        yield RULE.finding([name], f"{name} is not used: {cause}.")
