"""One HTML file to attach to a bug report. It holds names, dtypes and shapes, but no weights."""

import json
import os
from collections.abc import Sequence

from mxinspect import checks
from mxinspect.display import Recorded
from mxinspect.model import Model
from mxinspect.views import bundle, overlays, tables
from mxinspect.views.evidence import evidence_of
from mxinspect.views.findings import details
from mxinspect.views.labels import title_of
from mxinspect.views.node_html import NodeHtml
from mxinspect.views.page import page_html, prose, table_html
from mxinspect.views.scene import scene
from mxinspect.views.sizes import shown_shapes
from mxinspect.views.static_graph import static_graph_html
from mxinspect.views.summary import changes_html, facts


def report_html(diagnosis: checks.Diagnosis, evidence: Sequence[Recorded] = ()) -> str:
    sections, measured = [], dict[str, tables.Table]()
    for result in evidence:
        section, long_tables = evidence_of(result)
        sections.append(section)
        for name, table in long_tables.items():
            if table not in measured.values():
                measured[f"{name} (result {len(sections)})" if len(evidence) > 1 else name] = table
    model, findings = diagnosis.model, diagnosis.findings
    shapes = overlays.shapes(shown_shapes(model)[0])
    body = f"""<p class="verdict {diagnosis.tone}">{prose(diagnosis.verdict)}</p>
{changes_html(model)}
<p class="facts">{"".join(f"<span><b>{label}</b>{text}</span>" for label, text in facts(diagnosis))}</p>
<h2>Findings</h2>
{"".join(_finding_html(model, finding) for finding in findings) or "<p>None.</p>"}
{_graph_html(model, findings, shapes) if model.graph else ""}
{"<h2>Evidence</h2>" if sections else ""}{"".join(sections)}
{_tables_html(model, measured, shapes)}"""
    script = bundle.script() + bundle.module(bundle.STATIC / "report.js")
    return page_html(title_of(model), body, script, styles=["report.css"])


def _finding_html(model: Model, finding: checks.Finding) -> str:
    # As in the title, a file is named without its folder.
    paths = {model.symbol_path, model.params_path, *(error.path for error in model.unreadable)}
    names = [os.path.basename(name) if name in paths else name for name in finding.names]
    said = details(finding._replace(names=tuple(names)))
    rows = "".join(f"<dt>{label[0].upper()}{label[1:]}</dt><dd>{prose(text)}</dd>" for label, text in said)
    about = f' data-node="{overlays.node_key(finding.nodes[0])}"' if finding.nodes else ""
    return (
        f'<section class="finding {finding.severity}"{about}>'
        f"<h3>{finding.severity} <code>{finding.code}</code></h3>"
        f"<p>{prose(finding.message)}</p><dl>{rows}</dl></section>\n"
    )


def _tables_html(model: Model, measured: dict[str, tables.Table], shapes: dict[str, str]) -> str:
    made = {
        **measured,
        "Mismatches": tables.mismatches(model),
        "Inputs": tables.with_guessed_shapes(tables.inputs(model), shapes),
        "Parameters": tables.parameters(model),
        "Nodes": tables.with_guessed_shapes(tables.nodes(model, variable_op="variable"), shapes),
    }
    # That nothing is saved, or declared, is itself news of a mismatch.
    return "".join(
        table_html(title, table, is_open=title == "Mismatches", keeps_empty_columns=title == "Mismatches")
        for title, table in made.items()
        if table.rows
    )


def _graph_html(model: Model, findings: Sequence[checks.Finding], shapes: dict[str, str]) -> str:
    drawn, problems = scene(model), overlays.problems(model, findings)
    static = static_graph_html(drawn, problems, shapes, NodeHtml(model, findings, shapes).of)
    data = json.dumps({"scene": drawn, "problems": problems, "shapes": shapes}, separators=(",", ":"))
    # With no "<" in it, no name can end the script element or start a comment there.
    data = data.replace("<", "\\u003c")
    return f"""<h2>Graph</h2>
<div id="graph">{static}</div>
<script id="data" type="application/json">{data}</script>"""
