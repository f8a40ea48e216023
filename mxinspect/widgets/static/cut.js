// @ts-check
// Cutting the graph: by the names of tensors in the Cut tab, or at the selected node.
import { h } from "../../views/static/dom.js";
import { hint, labelled, taskButton, textField } from "../../views/static/elements.js";

/** @typedef {import("./app.js").App} App */

/** @param {HTMLInputElement} field */
const namesIn = (field) => field.value.split(",").map((name) => name.trim()).filter(Boolean);

/** @param {App} app */
export function cutPanel(app) {
  const cut = () => app.kernel.act("cut", { outputs: namesIn(outputs), start: namesIn(start) });
  const outputs = textField("Outputs", { placeholder: "the outputs that it has", size: 28 }, cut);
  const start = textField("Start", { placeholder: "the inputs that it has", size: 28 }, cut);
  app.onOtherFiles(() => (outputs.value = start.value = ""));
  const controls = h("div.row", {}, taskButton("Cut", cut, { primary: true }), labelled("to end at", outputs), labelled("and start at", start));
  const advice = [
    "Keeps the part of the graph between these tensors, and drops the arrays that it does not use. ",
    "Put commas between names. Or select a node, and click “End the graph here” or “Start here”.",
  ];
  return { element: h("div.panel", {}, controls, hint(advice)) };
}

/** @param {App} app @param {number[]} node */
export function cutButtons({ kernel }, node) {
  const place = { version: kernel.get("opened").version, node };
  return h(
    "div.row.node-actions",
    {},
    taskButton("End the graph here", () => kernel.act("end_at", place), { title: "Its output becomes the model's, and what follows is dropped" }),
    taskButton("Start here", () => kernel.act("start_at", place), { title: "Its output becomes an input, and what leads to it is dropped" }),
  );
}
