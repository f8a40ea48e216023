// @ts-check
// The Diff tab: what differs from the files as they were opened, or from others.
import { fill, h } from "../../views/static/dom.js";
import { hint, labelled, taskButton } from "../../views/static/elements.js";
import { resultHead } from "./controls.js";
import { kernelTable } from "./kernel_table.js";
import { settingField } from "./settings.js";

/** @param {import("./app.js").App} app */
export function diffPanel(app) {
  const result = h("div.stack");
  const changes = kernelTable(app, "diff", () => "");
  const compare = () => app.kernel.act("diff");
  const other = settingField(app, "diff_path", "Other checkpoint", { placeholder: "the checkpoint as it was opened, or a path", size: 40 }, compare);
  const params = settingField(app, "diff_params", "Other params file", { placeholder: "a params file, or an epoch number", size: 30 }, compare);
  app.kernel.watch(["diff"], (diff) => {
    if (!diff) return fill(result, hint("Lists the arrays and nodes that were added, removed, retyped, reshaped or changed in value."));
    fill(result, resultHead(app, diff), changes.element);
    changes.load();
  });
  const controls = h("div.row", {}, taskButton("Show differences", compare, { primary: true }), labelled("from", other), labelled("with", params));
  return { element: h("div.panel", {}, controls, result) };
}
