// A card per finding. A safe fix takes one click; a guess is shown first and takes a second.

import { counted, fill, h } from "../../views/static/dom.js";
import { button, hint, prose, taskButton, textButton, textField } from "../../views/static/elements.js";
import { matcher } from "../../views/static/matching.js";
import { exportCsv } from "./kernel_table.js";
import { settingField } from "./settings.js";
import { toneMark } from "./verdict.js";

const FOREIGN_OPERATOR_CODES = ["op-custom", "op-unknown"];

/** Only this button runs the file, so nothing that is opened or uploaded is ever run by itself. */
function operatorsRow(app) {
  const add = () => app.kernel.act("add_operators");
  const file = settingField(app, "operators", "File of operators", { placeholder: "ops.py", size: 24 }, add);
  const about = "Have a Python file with these operators? It will be run, so name only one that you trust.";
  const row = h("div.row.offer", {}, h("span.grow", {}, about), file, taskButton("Use its operators", add));
  app.kernel.watch(["checked"], (checked) => (row.hidden = !checked?.findings.some(({ code }) => FOREIGN_OPERATOR_CODES.includes(code))));
  return row;
}

function renameList(renames) {
  const row = ([old, name]) => [h("span", {}, old), h("span.muted", {}, "→"), h("span", {}, name)];
  return h("div.renames.mono", { tabindex: 0 }, renames.map(row));
}

export function findingsPanel(app) {
  const { kernel } = app;
  const element = h("div.panel");
  const cards = h("div.findings");
  const filter = textField("Filter findings", { type: "search", placeholder: "Filter", oninput: draw });
  const head = [
    hint("One finding for each cause. The verdict counts these, and the graph outlines the nodes that they touch."),
    h("div.row", {}, filter, h("span.grow"), button("Export CSV", () => exportCsv(app, "findings"))),
    operatorsRow(app),
  ];
  let reviewed = null;

  /** A guess can be applied only once all that it touches is on screen. */
  async function review(code) {
    const touched = code && (await kernel.look("review", { code }));
    reviewed = touched && { code, ...touched };
    if (touched) filter.value = "";
    draw();
    cards.querySelector(".mxi-confirm")?.closest("article").scrollIntoView({ block: "nearest" });
  }

  function remedy({ code, fix, severity }, all) {
    if (!fix) return severity === "error" && h("p.muted", {}, "mxinspect has no fix for this.");
    const grade = h("span.tag", { "data-tone": fix.safe ? "ok" : "warning" }, fix.safe ? "safe fix" : "unsafe fix");
    const line = (control, words = prose(fix.description)) => h("div.remedy", {}, h("p.grow", {}, grade, " ", words), control);
    if (fix.safe) return line(taskButton("Apply", () => kernel.act("fix", { code })));
    if (reviewed?.code !== code) return line(button("Review…", () => review(code)));
    const others = all.filter((each) => each.code === code && each.fix && each.fix !== fix);
    const confirm = h(
      "div.confirm",
      {},
      h("p.grow", {}, "This is a reasoned guess, not a proof: the model may compute something else afterwards. ",
        others.length > 0 && `It also applies the other fixes for ${code}. `, "Undo takes it back."),
      taskButton("Apply the guess", () => kernel.act("fix", { code, unsafe: true }), { primary: true }),
      button("Not now", () => review(null)),
    );
    const { renames } = reviewed;
    return renames.length ? [line(null, `Rename ${counted(renames.length, "array")}:`), renameList(renames), confirm] : [line(null), confirm];
  }

  function card(finding, all) {
    const { code, severity, message, stock_message: stock, nodes } = finding;
    const isReviewed = finding.fix && reviewed?.code === code;
    const { names, moreNames } = isReviewed ? { names: reviewed.renames.length ? [] : reviewed.names } : finding;
    const show = nodes.length > 0 && textButton("Show in graph", () => app.select({ kind: "node", node: nodes[0] }));
    const body = h(
      "div.grow",
      {},
      h("div.row", {}, h("span.mono.muted", {}, code), show),
      h("p", {}, prose(message)),
      names.length > 0 && h("p.names", {}, names.map((name) => h("code", {}, name)), moreNames > 0 && `and ${moreNames} more`),
      stock && h("p.muted", {}, "Stock MXNet says: ", h("span.mono", {}, stock)),
      remedy(finding, all),
    );
    return h("article.finding", { "data-code": code, "data-severity": severity }, toneMark(severity), body);
  }

  function draw() {
    const { findings, scanned } = kernel.get("checked") ?? { findings: [] };
    const fits = matcher(filter.value);
    const matches = ({ code, severity, message, stock_message: stock, names, fix }) => fits([code, severity, message, stock, fix?.description, ...names].join(" "));
    const shown = findings.filter(matches).map((finding) => card(finding, findings));
    fill(cards, shown.length ? shown : h("p.empty", {}, "No finding matches the filter."));
    const nothing = h("p.empty", {}, scanned ? "No findings in what was checked." : "No findings so far. The values are still being read.");
    if (!findings.length) fill(element, nothing);
    else if (!element.contains(cards)) fill(element, head, cards);
  }

  app.onOtherFiles(() => ((filter.value = ""), draw()));
  app.onNewCheckpoint(() => reviewed && review(null));
  let drawn = null;
  kernel.watch(["checked"], (checked) => {
    // The scan of the values seldom adds a finding, and a button that is replaced loses its click.
    const findings = JSON.stringify(checked?.findings);
    if (findings !== drawn || !checked?.findings.length) draw();
    drawn = findings;
  });
  return { element, review };
}
