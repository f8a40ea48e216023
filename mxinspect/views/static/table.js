// @ts-check
// The table of the Inspector and the report. It sorts and filters, and a long one draws only the rows in sight.
import { counted, fill, h } from "./dom.js";
import { breakable, dtypeChip, numberText, textField } from "./elements.js";
import { matcher } from "./matching.js";

/** @typedef {string | number | null} Cell */
/** @typedef {{columns: string[], rows: Cell[][], nodes: (number[] | null)[], related?: (number[] | null)[], ranks?: Record<string, number[]>}} Table */
/** @typedef {{name: string, index: number, numeric: boolean, width: number | null, isEmpty: boolean}} Column */

const ROW_HEIGHT = 26;
const ROWS_DRAWN = 40; // up to half of them lie above the top, so a table may be 20 rows tall
// Up to this many rows are all drawn, which lets their text wrap.
const SHORT_TABLE = 200;
// A longer text may break in the middle of a name.
const WORDY_CELL = 24;
const DTYPE_NAME = /^(b?float|u?int)\d+$|^bool$/;
const DTYPE_COLUMNS = new Set(["saved", "declared", "required", "dtype", "before", "after"]);
/** JSON has no such numbers, so they come as words. They sort past every finite one. @type {Map<Cell, number>} */
const NOT_FINITE = new Map([["-inf", -Infinity], ["inf", Infinity], ["nan", Infinity]]);
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {Cell} a @param {Cell} b */
function compareCells(a, b) {
  const [x, y] = [NOT_FINITE.get(a) ?? a, NOT_FINITE.get(b) ?? b];
  return typeof x === "number" && typeof y === "number" ? x - y || 0 : byName(String(x), String(y));
}

/**
 * `width` is in characters. A column of long texts has none, and takes the room that the others leave.
 * @param {string} name @param {number} index @param {Cell[][]} rows @returns {Column}
 */
function describeColumn(name, index, rows) {
  const numeric = rows.some((row) => typeof row[index] === "number");
  const length = (/** @type {Cell} */ cell) => (numeric ? (/^\d{0,3}$/.test(String(cell ?? "")) ? 3 : 10) : String(cell ?? "").length);
  const longest = rows.reduce((most, row) => Math.max(most, length(row[index])), 0);
  const width = longest > WORDY_CELL ? null : Math.max(longest, name.length + 1) + 3;
  return { name, index, numeric, width, isEmpty: !longest };
}

/** A cosine differs from 1 only in its later digits. @param {Cell} value @param {Column} column */
const cellText = (value, column) => (column.name === "cosine" && typeof value === "number" ? value.toFixed(6) : numberText(value));

/** What a filter looks through: each cell as it is shown, and a number with all its digits too. @param {Cell[]} row @param {Column[]} columns */
const rowText = (row, columns) => [...columns.map((column) => cellText(row[column.index], column)), ...row.filter(Number.isFinite)].join("\n");

/** @param {Cell} value @param {Column} column @param {boolean} wraps */
function cellOf(value, column, wraps) {
  if (DTYPE_COLUMNS.has(column.name) && DTYPE_NAME.test(String(value))) return h("td", {}, dtypeChip(String(value)));
  const text = cellText(value, column);
  if (wraps && text.length > WORDY_CELL) return h("td.wordy", { title: text }, breakable(text));
  return h(column.numeric ? "td.number" : "td", { title: text }, wraps ? breakable(text) : text);
}

/**
 * `picker` gives what a click on a row does, if anything. `tool` goes beside the filter, and `linkOf` gives
 * the address that a row's first cell leads to.
 * @param {string} name
 * @param {(row: number, table: Table) => (() => void) | null | false} picker
 * @param {{tool?: HTMLElement, keepsEmptyColumns?: boolean, linkOf?: (row: number) => string | null | undefined}} options
 */
export function sortableTable(name, picker, { tool, keepsEmptyColumns, linkOf } = {}) {
  /** @type {Table} */ let table = { columns: [], rows: [], nodes: [] };
  /** @type {Column[]} */ let columns = [];
  /** @type {string[]} */ let searchable = [];
  /** @type {number[]} */ let order = [];
  /** @type {Set<number>} */ let marked = new Set();
  let sorting = { column: -1, sign: 1 };
  let firstDrawn = -1;

  const filter = textField(`Filter ${name}`, { type: "search", placeholder: "Filter", oninput: arrange });
  const count = h("span.count");
  const head = h("tr");
  const body = h("tbody");
  const grid = h("table.grid", {}, h("thead", {}, head), body);
  const scroller = h("div.scroller", { onscroll: () => isLong() && drawRows(false) }, grid);
  const isLong = () => table.rows.length > SHORT_TABLE;

  /** @param {number} column */
  function sortBy(column) {
    sorting = { column, sign: sorting.column === column ? -sorting.sign : 1 };
    arrange();
    /** @type {HTMLElement} */ (head.querySelector("[aria-sort] button")).focus();
  }

  function arrange() {
    const [isFiltered, matches] = [filter.value.trim() !== "", matcher(filter.value)];
    if (isFiltered && !searchable.length) searchable = table.rows.map((row) => rowText(row, columns));
    order = [...table.rows.keys()].filter((index) => matches(searchable[index]));
    if (sorting.column >= 0) {
      const cells = table.ranks?.[table.columns[sorting.column]] ?? table.rows.map((row) => row[sorting.column]);
      order.sort((a, b) => Number(cells[a] == null) - Number(cells[b] == null) || sorting.sign * compareCells(cells[a], cells[b]));
    }
    const total = counted(table.rows.length, "row");
    count.textContent = isFiltered ? `${numberText(order.length)} of ${total}` : total;
    scroller.scrollTop = 0;
    drawHead();
    drawRows();
  }

  function drawHead() {
    const leastWidth = columns.reduce((sum, column) => sum + (column.width ?? WORDY_CELL), 0);
    grid.style.minWidth = isLong() ? `${leastWidth}ch` : "";
    const header = (/** @type {Column} */ column) => {
      const sort = sorting.column === column.index ? (sorting.sign > 0 ? "ascending" : "descending") : null;
      const label = h("button", { type: "button", onclick: () => sortBy(column.index) }, column.name.replaceAll("_", " "));
      const cell = h(column.numeric ? "th.number" : "th", { "aria-sort": sort }, label);
      if (isLong() && column.width) cell.style.width = `${column.width}ch`;
      return cell;
    };
    fill(head, columns.map(header));
  }

  function drawRows(always = true) {
    const page = ROWS_DRAWN / 4;
    const first = isLong() ? Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT / page) - 1) * page : 0;
    if (!always && first === firstDrawn) return;
    firstDrawn = first;
    const shown = isLong() ? order.slice(first, first + ROWS_DRAWN) : order;
    const gap = (/** @type {number} */ rows) => rows > 0 && h("tr.gap", { style: `height:${rows * ROW_HEIGHT}px` });
    fill(body, gap(first), shown.map(rowOf), gap(order.length - first - shown.length));
  }

  /** @param {number} index */
  function rowOf(index) {
    const cells = columns.map((column) => cellOf(table.rows[index][column.index], column, !isLong()));
    const href = linkOf?.(index);
    // A link of its own, so that it can be opened in another tab.
    if (href) fill(cells[0], h("a", { href, onclick: (/** @type {Event} */ event) => event.stopPropagation() }, [...cells[0].childNodes]));
    const pick = picker(index, table);
    const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && pick && pick();
    const picking = pick ? { tabindex: 0, onclick: pick, onkeydown } : {};
    return h("tr.entry", { "data-index": index, "aria-selected": marked.has(index), ...picking }, cells);
  }

  function revealMarked() {
    const position = order.findIndex((index) => marked.has(index));
    if (position < 0) return;
    const row = /** @type {HTMLElement} */ (body.children[position]);
    const top = isLong() ? position * ROW_HEIGHT : row.offsetTop - head.offsetHeight;
    const inSight = top >= scroller.scrollTop && top + 2 * ROW_HEIGHT <= scroller.scrollTop + scroller.clientHeight;
    if (!inSight) scroller.scrollTop = top - ROW_HEIGHT;
  }

  return {
    elements: [h("div.row", {}, filter, count, tool), scroller],
    /** The rows as filtered and sorted. */
    order: () => order,
    revealMarked,
    /** Forgets the filter and the sorting. */
    reset() {
      filter.value = "";
      sorting = { column: -1, sign: 1 };
      arrange();
    },
    /** @param {Table} shown */
    show(shown) {
      table = shown;
      columns = table.columns.map((column, index) => describeColumn(column, index, table.rows));
      columns = columns.filter((column) => !column.isEmpty || keepsEmptyColumns);
      searchable = [];
      grid.classList.toggle("mxi-long", isLong());
      arrange();
    },
    /** @param {(row: number, table: Table) => boolean} isMarked */
    mark(isMarked) {
      marked = new Set([...table.rows.keys()].filter((row) => isMarked(row, table)));
      for (const row of body.querySelectorAll(".mxi-entry")) {
        row.setAttribute("aria-selected", String(marked.has(Number(row.getAttribute("data-index")))));
      }
      revealMarked();
    },
  };
}
