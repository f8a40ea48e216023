"""What the report says of a node that is clicked: its slots, shapes, findings and attributes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from mxinspect.checks import Finding
from mxinspect.model import Model, NodeId
from mxinspect.text import html_text, shape_text
from mxinspect.views.node_facts import NodeFacts
from mxinspect.views.overlays import node_key
from mxinspect.views.page import chip
from mxinspect.views.palette import UNKNOWN, short


class NodeHtml:
    """`shapes` is what `overlays.shapes` gives."""

    def __init__(self, model: Model, findings: Iterable[Finding], shapes: Mapping[str, str]) -> None:
        self._facts, self._shapes, self._arrays = NodeFacts(model), shapes, model.arrays or ()
        self._findings: dict[NodeId, list[Finding]] = defaultdict(list)
        for finding in findings:
            for node in finding.nodes:
                self._findings[node].append(finding)

    def of(self, node: NodeId) -> str:
        facts = self._facts.of(node)
        slots = facts["slots"]
        nodes = [node, *(slot["node"] for slot in slots if slot["isParameter"])]
        findings = sorted({(x.severity, x.code) for each in nodes for x in self._findings.get(each, ())})
        reasons = {(slot["name"], slot["reason"]): None for slot in slots if "reason" in slot}
        # MXNet's own notes are left out, because `__init__` can hold a constant's values.
        attributes = [(key, value) for key, value in facts["attributes"] if not key.startswith("__")]
        return "".join(
            [
                f'<div class="about" data-about="{" ".join(map(node_key, nodes))}">',
                f"<h3>{_breakable(facts['name'])}</h3><p>{html_text(facts['op'])}",
                ", an operator that mxinspect does not know" if facts["isUnknown"] else "",
                *(f'<p class="{severity}">{severity} <code>{code}</code>' for severity, code in findings),
                "</p><table><tr><th>slot<th>dtype<th>shape",
                *map(self._slot, slots),
                "</table>",
                f"<p>And {facts['moreSlots']:,} more slots." if facts["moreSlots"] else "",
                *(f'<p class="reason">{html_text(name)}: {html_text(reason)}' for name, reason in reasons),
                "<dl>",
                *(f"<dt>{html_text(key)}<dd>{html_text(value)}" for key, value in attributes),
                "</dl></div>",
            ]
        )

    def _slot(self, slot: dict[str, Any]) -> str:
        shape = self._shapes.get(f"{node_key(slot['node'])}:{slot['output']}", "")
        if slot["array"] is not None:
            shape = shape_text(self._arrays[slot["array"]].shape)
        dtype = slot["saved"] or slot["required"] or UNKNOWN
        dtypes = chip(dtype, short(dtype) if dtype != UNKNOWN else None)
        if "reason" in slot:
            kinds = (kind for kind in ("saved", "declared", "required") if slot[kind])
            dtypes = "<br>".join(f"{chip(slot[kind], short(slot[kind]))} {kind}" for kind in kinds)
        label = html_text(slot["slot"])
        label = f"→ {label}" if slot.get("isOutput") else f"{label}<small>{_breakable(slot['name'])}</small>"
        return f"<tr><td>{label}<td>{dtypes}<td>{html_text(shape)}"


def _breakable(name: str) -> str:
    """A long name then wraps after an underscore, and not in the middle of a word."""
    return html_text(name).replace("_", "_<wbr>" if len(name) > 24 else "_")
