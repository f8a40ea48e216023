// @ts-check
// A table whose rows come from the kernel, and whose rows and the graph's nodes select each other.
import { afterNextFrame, fill, h } from "../../views/static/dom.js";
import { button, hint, offerFile } from "../../views/static/elements.js";
import { sortableTable } from "../../views/static/table.js";

/** @typedef {import("./app.js").App} App */

/** @param {App} app @param {string} name @param {number[]} [order] */
export async function exportCsv(app, name, order) {
  const text = await app.kernel.look("csv", { name, order });
  // The byte-order mark tells a spreadsheet that the file is UTF-8.
  if (text) offerFile(`${name}.csv`, ["\ufeff", text]);
}

/**
 * The kernel's table called `name`, fetched by `load()`.
 * @param {App} app @param {string} name @param {() => string} emptyText
 */
export function kernelTable(app, name, emptyText) {
  const element = h("div.table", { "data-table": name });
  const holdsArrays = name === "parameters";
  const table = sortableTable(
    name,
    (index, { nodes }) => {
      const node = nodes[index];
      return (node || holdsArrays) && (() => app.select(node ? { kind: "node", node } : { kind: "array", index }));
    },
    // That nothing is saved, or declared, is itself news.
    { tool: button("Export CSV", () => exportCsv(app, name, table.order())), keepsEmptyColumns: name === "mismatches" },
  );
  let loads = 0;

  function markSelection() {
    const { selection } = app;
    const wanted = new Set((selection?.nodes ?? [selection?.node]).filter(Boolean).map(String));
    if (holdsArrays && selection?.kind === "array") table.mark((row) => row === selection.index);
    else table.mark((row, { nodes, related }) => wanted.has(String(nodes[row])) || wanted.has(String(related?.[row])));
  }

  async function load() {
    const mine = ++loads;
    fill(element, hint("Loading…"));
    await new Promise(afterNextFrame); // the graph is painted first
    const fetched = await app.kernel.look("table", { name });
    if (app.kernel.isLost()) fill(element, hint("This table was in the kernel."));
    if (!fetched || mine !== loads) return;
    fill(element, fetched.rows.length ? table.elements : h("p.empty", {}, emptyText()));
    table.show(fetched);
    markSelection();
  }

  app.onSelect(markSelection);
  app.onOtherFiles(table.reset);
  return { element, load, revealMarked: table.revealMarked };
}
