from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import NOT_REGISTERED
from mxinspect.model import Node
from mxinspect.text import listed

RULE = Rule(
    code="op-cuda-build",
    severity="warning",
    title="Only a GPU build of MXNet has an operator",
    cause="`CuDNNBatchNorm` is registered only in a build with cuDNN, and the nodes of TensorRT and of "
    "pointwise fusion only in builds that have those.",
    remedy="The safe fix puts `BatchNorm`, which computes the same, in the place of `CuDNNBatchNorm`. The "
    "forward test does that by itself. For the others, start again from the original model.",
    stock=(NOT_REGISTERED,),
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.having(facts, ops.CUDA_BUILD):
        names = [node.name for node in found.values()]
        kinds = list(dict.fromkeys(node.op for node in found.values()))
        headline = f"MXNet's CPU build cannot load this: only a GPU build has {listed(kinds)}."
        fix = operator_nodes.renaming(found, _portable_name, safe=True)
        yield RULE.finding(
            names, headline, f"This affects {listed(names)}.", fix, nodes=found, about=kinds[0]
        )


def _portable_name(node: Node) -> str | None:
    """The cuDNN operator takes an `axis`, but always normalizes axis 1."""
    return ops.OPERATORS[node.op].portable if node.integer("axis", 1) == 1 else None
