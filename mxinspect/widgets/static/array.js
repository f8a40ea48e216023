// @ts-check
// The values of a saved array, or of a node's output in the forward test.
import { fill, h } from "../../views/static/dom.js";
import { FLOAT_DTYPES, breakable, dtypeChip, factList, hint, menu, numberText, taskButton, textButton } from "../../views/static/elements.js";
import { histogram } from "./charts.js";

/** @typedef {import("./app.js").App} App */

/** @param {string} what @param {string} share */
const lossText = (what, share) => h(share === "0%" ? "span" : "b.lost", {}, `${share} would ${what}`);

/** @param {App} app @param {"statistics" | "activation"} request @param {number} index */
export function arraySection(app, request, index, standsAlone = false) {
  const element = h("section.array", {}, hint("Reading the values…"));

  /** @param {string} target */
  async function draw(target) {
    const array = await app.kernel.look(request, { index, target });
    if (!array) return fill(element);
    const faults = [array.nan && `${numberText(array.nan)} NaN`, array.inf && `${numberText(array.inf)} inf`].filter(Boolean);
    const losses = [lossText("overflow", array.overflow), " and ", lossText("flush to zero", array.flush)];
    fill(
      element,
      standsAlone ? h("h3", {}, breakable(array.name || `Array ${index}`)) : h("h4", {}, request === "activation" ? "Output of " : "Values of ", h("span.mono", {}, array.name)),
      h("p", {}, dtypeChip(array.dtype), ` ${array.shape}, ${array.bytes}`),
      factList([["range", array.extent], ["not finite", faults.join(", ")]]),
      array.histogram.length > 0 && histogram(array),
      h("p.losses", {}, "In ", menu("Range of", FLOAT_DTYPES, target, draw), " ", losses, "."),
      factList([["mean", array.mean], ["std", numberText(array.std)], ["zeros", `${numberText(array.zeros)} of ${numberText(array.size)}`]]),
    );
  }

  draw(app.settings.get("dtype"));
  return element;
}

/** What `node` gave in the forward test, or else the way to see it. @param {App} app @param {number[]} node */
export function outputValues(app, node) {
  const { kernel } = app;
  const values = kernel.get("values");
  if (String(values?.node) === String(node)) {
    const sections = Array.from({ length: values.outputs }, (_, index) => arraySection(app, "activation", index));
    return [sections, hint(`On the ${kernel.get("forward")?.pictures.length ? "first batch" : "inputs"} of the forward test.`)];
  }
  if (!kernel.get("forward")?.wasFed) return hint("To see its values, run a ", textButton("forward test", () => app.showTab("Forward")), ".");
  const place = { version: kernel.get("opened").version, node };
  const title = "Runs the graph as far as this node, on the inputs of the forward test";
  return h("div.node-actions", {}, taskButton("Show its values", () => kernel.act("show_values", place), { title }));
}
