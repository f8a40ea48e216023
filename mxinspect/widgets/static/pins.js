// @ts-check
// What the next cast is to hold at a dtype. The kernel keeps the pins, so they outlast casts, fixes and reloads.
import { fill, h } from "../../views/static/dom.js";
import { FLOAT_DTYPES, dtypeChip, menu, textButton } from "../../views/static/elements.js";

/** @typedef {{label: string, dtype: string, nodes: number[][]}} Pin */

/** For the graph: a dtype by node. A later pin wins. @param {Pin[] | null} pins */
export function pinOverlay(pins) {
  return Object.fromEntries((pins ?? []).flatMap(({ nodes, dtype }) => nodes.map((node) => [node.join("."), dtype])));
}

/** Pins a node or a block. @param {import("./app.js").App} app @param {string} label @param {number[][]} nodes */
export function pinMenu({ kernel }, label, nodes) {
  const options = [{ value: "", label: "not pinned" }, ...FLOAT_DTYPES.map((value) => ({ value, label: `pin to ${value}` }))];
  const { version } = kernel.get("opened");
  const select = menu("Pin", options, pinnedTo(kernel.get("pins"), nodes), (dtype) => kernel.act("pin", { version, label, nodes, dtype }));
  select.title = "Hold this at a dtype in every cast from now on";
  return select;
}

/** The dtype of the last pin that holds nothing but these nodes, and most of them. @param {Pin[] | null} pins @param {number[][]} nodes */
export function pinnedTo(pins, nodes) {
  const wanted = new Set(nodes.map(String));
  const isOfThese = (/** @type {Pin} */ pin) => pin.nodes.length > nodes.length / 2 && pin.nodes.every((node) => wanted.has(String(node)));
  return (pins ?? []).filter(isOfThese).at(-1)?.dtype ?? "";
}

/** @param {import("./app.js").App} app */
export function pinList({ kernel }) {
  const element = h("div.row.pins");
  const entry = (/** @type {Pin} */ pin) =>
    h(
      "span.pin",
      {},
      h("span.mono", {}, pin.label),
      dtypeChip(pin.dtype),
      h("button.dismiss", { type: "button", "aria-label": `Unpin ${pin.label}`, onclick: () => kernel.act("unpin", { pin }) }, "×"),
    );
  kernel.watch(["pins"], (/** @type {Pin[] | null} */ pins) => {
    const clear = pins && pins.length > 1 && textButton("Unpin all", () => kernel.act("unpin"));
    fill(element, h("span.muted", {}, "Pinned for the next cast"), pins?.map(entry), clear);
    element.hidden = !pins?.length;
  });
  return element;
}
