// Controls and summaries that several tabs share. A setting changed in one tab is changed in all.

import { fill, h } from "../../views/static/dom.js";
import { FLOAT_DTYPES, dtypeChip, labelled, menu, numberText, prose, textButton } from "../../views/static/elements.js";
import { settingBox, settingField } from "./settings.js";
import { toneMark } from "./verdict.js";

export const targetMenu = (app) => app.settings.bind("dtype", menu("Target dtype", FLOAT_DTYPES, null));

export const keepIoBox = (app) => settingBox(app, "keep_io", "Keep inputs and outputs in float32");

export function toleranceField(app, name) {
  const title = "The largest error allowed in an output: max|got − reference| / max|reference|. The default depends on the dtype";
  return settingField(app, name, "Tolerance", { placeholder: "default", class: "mxi-tolerance", title });
}

/** The engines and devices that are there. Finding them starts the frameworks, so it waits until a tab needs them. */
export function deviceMenu(app) {
  const element = h("span");
  const key = ({ engine, device }) => `${engine} ${device}`;
  const choose = (value) => app.settings.change({ device: value });

  function draw() {
    const choices = app.kernel.get("choices");
    const usable = choices?.filter((choice) => !choice.unavailable) ?? [];
    const options = [
      { value: "", label: "the best device there is" },
      ...usable.map((choice) => ({ value: key(choice), label: choice.label })),
      ...(choices ? [] : [{ value: "?", label: "Looking for devices…", disabled: true }]),
    ];
    fill(element, labelled("on", menu("Engine and device", options, app.settings.get("device"), choose)));
  }

  app.kernel.watch(["choices"], draw);
  app.settings.watch(({ device }) => (element.querySelector("select").value = device));
  return element;
}

/** A result as views/sheet.py describes it. `node` is the one at fault, and `control` goes beside the words. */
export function resultHead(app, { tone, headline, lines, notes, kept, target, node }, control) {
  const keptItem = ([names, stays, reason]) => h("li", {}, dtypeChip(stays), " ", h("span.mono", {}, names), `: ${reason}`);
  const words = h(
    "div.grow",
    {},
    h("p", {}, h("b", {}, headline)),
    lines.map((line) => h("p.result-line", {}, prose(line))),
    node && h("p", {}, textButton("Show it in the graph", () => app.select({ kind: "node", node }))),
    notes.length > 0 && h("p.muted", {}, notes.join(" ")),
    kept.length > 0 && [h("h4", {}, `Not ${target}`), h("ul.kept", {}, kept.map(keptItem))],
  );
  return h("div.result", { "data-tone": tone }, toneMark(tone), words, control);
}

/** The few rows of a result. */
export function resultTable({ columns, rows }) {
  const cell = (value, index) => h("td", {}, columns[index] === "dtype" ? dtypeChip(String(value)) : numberText(value));
  const head = h("thead", {}, h("tr", {}, columns.map((name) => h("th.plain", {}, name))));
  return h("div.scroller", {}, h("table.grid", {}, head, h("tbody", {}, rows.map((row) => h("tr", {}, row.map(cell))))));
}
