// @ts-check
// Adds to the report a graph that pans and searches, and links to it. `mountGraph` comes from the bundle.
import { counted, fill, h } from "./dom.js";
import { makeTablesSortable } from "./page_tables.js";

/** @typedef {{name: string, node?: number[], nodes?: number[][]} | null} Selection */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {HTMLElement} staticGraph */
function liveGraph(staticGraph) {
  const [canvas, panel] = [h("div"), h("aside", { hidden: true, "aria-label": "Selection" })];
  const graph = mountGraph(canvas, { onSelect: describe });
  staticGraph.hidden = true;
  staticGraph.after(h("div", { class: "live" }, canvas, panel));
  graph.update(JSON.parse(byId("data").textContent ?? ""));

  /** A node's details are those that its card in the static graph opens on. @param {Selection} selection */
  function describe(selection) {
    const wasHidden = panel.hidden;
    panel.hidden = !selection;
    if (!selection) return;
    const { name, node, nodes = [] } = selection;
    const block = () => h("div", { class: "about" }, h("h3", {}, name), h("p", {}, `${counted(nodes.length, "operator")}. Double-click a block to open or close it.`));
    const details = node ? staticGraph.querySelector(`[data-about~="${node.join(".")}"]`)?.cloneNode(true) : block();
    fill(panel, h("button", { type: "button", "aria-label": "Deselect", onclick: () => select(null) }, "×"), details);
    if (wasHidden && node) graph.select(node); // the panel may have taken the room where the node was
  }

  /** @param {number[] | null} node */
  function select(node) {
    graph.select(node);
    describe(graph.selection());
  }

  return (/** @type {number[]} */ node) => {
    select(node);
    byId("graph").scrollIntoView({ block: "nearest" });
  };
}

const staticGraph = document.querySelector(".static-graph");
const showInGraph = staticGraph instanceof HTMLElement ? liveGraph(staticGraph) : undefined;
makeTablesSortable(showInGraph);
for (const finding of document.querySelectorAll(".finding[data-node]")) {
  const onclick = () => showInGraph?.((finding.getAttribute("data-node") ?? "").split(".").map(Number));
  finding.querySelector("h3")?.append(h("button", { type: "button", onclick }, "Show in the graph"));
}
