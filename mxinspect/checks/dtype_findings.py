"""What the rules about dtypes share."""

from collections.abc import Sequence

from mxinspect.checks.facts import Facts
from mxinspect.checks.finding import Finding, Rule
from mxinspect.checks.wording import CONCAT_TYPE, INCOMPATIBLE, TYPE_INCONSISTENT, UNIFORM_TYPE
from mxinspect.inference import Mismatch
from mxinspect.ops import canonical_name
from mxinspect.text import listed

# Every other operator says INCOMPATIBLE.
_MESSAGES = {
    **dict.fromkeys(["BatchNorm", "Convolution", "Deconvolution", "RNN"], UNIFORM_TYPE),
    **dict.fromkeys(["Concat", "_rnn_param_concat"], CONCAT_TYPE),
    "LeakyReLU": TYPE_INCONSISTENT,
}


def stock_message(facts: Facts, row: Mismatch) -> str:
    op = canonical_name(facts.graph.at(row.reader).op) if row.reader else ""
    return _MESSAGES.get(op, INCOMPATIBLE)


def dtypes_in(rows: Sequence[Mismatch], column: str) -> str:
    return listed(dict.fromkeys(getattr(row, column) for row in rows))


def dtype_finding(
    rule: Rule,
    facts: Facts,
    rows: Sequence[Mismatch],
    headline: str,
    detail: str,
    stock: str | None = None,
) -> Finding:
    names, nodes = [row.name for row in rows], [row.node for row in rows]
    stock = stock_message(facts, rows[0]) if stock is None else stock
    return rule.finding(names, headline, detail, facts.dtype_fix, nodes=nodes, stock=stock)
