from collections.abc import Iterator

from mxinspect import ops
from mxinspect.checks import operator_nodes
from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import by_count
from mxinspect.text import counted

RULE = Rule(
    code="op-fused",
    severity="note",
    title="The graph has fused nodes",
    cause="A backend replaced runs of operators with nodes such as `_sg_mkldnn_conv`, each of which holds "
    "the original operators as a subgraph.",
    remedy="None is needed on a CPU. For a GPU or another dtype, `cast --dequantize` puts the original "
    "operators back.",
    stock_note="MXNet loads these nodes only in a build with oneDNN (MKL-DNN), and runs them only on a CPU.",
)


def find(facts: Facts) -> Iterator[Finding]:
    if found := operator_nodes.having(facts, ops.FUSED):
        headline = f"{counted(len(found), 'node')} {by_count(found, 'is', 'are')} fused for oneDNN on a CPU."
        detail = "`cast --dequantize` gives the plain operators back."
        yield RULE.finding([node.name for node in found.values()], headline, detail, nodes=found)
