// @ts-check
// Puts a table that sorts and filters in the place of each plain one that page.py wrote.
import { fill } from "./dom.js";
import { sortableTable } from "./table.js";

/** @param {HTMLTableCellElement} cell */
function writtenValue(cell) {
  const text = cell.textContent || null;
  return text && cell.classList.contains("mxi-number") ? Number(cell.dataset.value ?? text.replaceAll(",", "")) : text;
}

/** @param {HTMLDetailsElement} section @param {((node: number[]) => void) | undefined} showNode */
function makeSortable(section, showNode) {
  const [head, ...lines] = /** @type {HTMLTableElement} */ (section.querySelector("table")).rows;
  const nodes = lines.map((line) => line.dataset.node?.split(".").map(Number) ?? null);
  const links = lines.map((line) => line.querySelector("a"));
  const picker = (/** @type {number} */ row) => {
    const [node, link] = [nodes[row], links[row]];
    return link ? () => location.assign(link.href) : (node && showNode && (() => showNode(node))) || null;
  };
  const table = sortableTable(section.dataset.table ?? "", picker, { keepsEmptyColumns: true, linkOf: (row) => links[row]?.getAttribute("href") });
  const columns = [...head.cells].map((cell) => cell.dataset.column ?? "");
  table.show({ columns, rows: lines.map((line) => [...line.cells].map(writtenValue)), nodes });
  fill(/** @type {HTMLElement} */ (section.querySelector(".mxi-table")), table.elements);
}

/** A closed table waits until it is opened. @param {(node: number[]) => void} [showNode] */
export function makeTablesSortable(showNode) {
  for (const section of document.querySelectorAll("details[data-table]")) {
    if (!(section instanceof HTMLDetailsElement)) continue;
    if (section.open) makeSortable(section, showNode);
    // On the click, not on `toggle`, which comes after the browser has laid out every plain row.
    else section.querySelector("summary")?.addEventListener("click", () => makeSortable(section, showNode), { once: true });
  }
}
