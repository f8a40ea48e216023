// @ts-check
// A folder tree as a table with a row per checkpoint. It keeps its order and filter while rows are opened.
import { fill, h } from "../../views/static/dom.js";
import { button, offerFile, taskButton } from "../../views/static/elements.js";
import { sortableTable } from "../../views/static/table.js";
import { toneMark } from "./verdict.js";

/** @param {import("./app.js").App} app */
export function surveyPage(app) {
  const { kernel } = app;
  const head = h("div.verdict");
  const body = h("div.table", { "data-table": "survey" });
  const code = h("span.mono", { "data-code": "survey" });
  const element = h("div.survey", {}, head, h("div.panel", {}, body, h("p.hint", {}, "Click a row to open it, and scroll sideways for its next step. In Python: ", code)));
  /** The survey that the table holds, and the row that was last opened from it. */
  let [shown, visited] = [{ number: 0, path: "" }, -1];

  async function exportRows() {
    const text = await kernel.attempt(() => kernel.ask("survey_csv", { order: table.order() }));
    if (text) offerFile("survey.csv", ["\ufeff", text]);
  }
  /** @param {number} row */
  const opener = (row) => () => {
    visited = row;
    kernel.act("open_row", { survey: shown.number, row });
  };
  const table = sortableTable("survey", opener, { tool: button("Export CSV", exportRows) });

  kernel.watch(["survey"], async (survey) => {
    if (!survey) return;
    /** @param {boolean} forward */
    const again = (forward) => () => kernel.act("survey", { path: survey.path, forward });
    const words = h("div.verdict-words", {}, toneMark(survey.tone), h("span.tally", { role: "status" }, survey.headline));
    if (survey.changedFiles) words.append(h("span.aside", {}, `Changed or removed since this survey: ${survey.changedFiles}.`));
    const run = taskButton("Run the forward tests", again(true), { title: "Each checkpoint once, on guessed inputs" });
    fill(head, words, h("div.row", {}, run, taskButton("Survey again", again(false)))).dataset.tone = survey.tone;
    code.textContent = survey.code;
    if (survey.number !== shown.number) fill(body, h("p.hint", {}, "Loading…"));
    const rows = await kernel.attempt(() => kernel.ask("survey_table"));
    if (!rows || survey !== kernel.get("survey")) return;
    if (survey.path !== shown.path) table.reset();
    if (survey.number !== shown.number) {
      visited = -1;
      fill(body, table.elements);
    }
    shown = survey;
    table.show(rows);
    table.mark((row) => row === visited);
  });

  kernel.watch(["opened"], ({ isSurvey }) => {
    element.hidden = !isSurvey;
    if (!isSurvey || visited < 0) return;
    table.mark((row) => row === visited);
    /** @type {HTMLElement | null} */ (body.querySelector("[aria-selected=true]"))?.focus({ preventScroll: true });
  });
  return element;
}
