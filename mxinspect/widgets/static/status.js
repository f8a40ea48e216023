// @ts-check
// What the Inspector has to tell: the task under way, the last message, or that its kernel is gone.
import { fill, h } from "../../views/static/dom.js";
import { button, taskButton } from "../../views/static/elements.js";
import { codeBlock } from "./code.js";
import { downloadFile } from "./transfer.js";
import { openButton, toneMark } from "./verdict.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {{label: string, message?: string, share?: number, cancel(): void}} Transfer */
/** @typedef {{tone: string, text: string, trace?: string, candidates?: any[], replace?: string}} Notice */

const WAITING = "Waiting for the kernel, which may be busy with another cell…";

/** @param {App} app */
export function statusLine(app) {
  const { kernel } = app;
  const element = h("div");
  const label = h("b");
  const message = h("span.muted.grow.clipped");
  const meter = h("progress", { max: 1 });
  const stop = () => (transfer ? transfer.cancel() : kernel.attempt(() => kernel.ask("cancel")));
  const task = h("div.strip.task", { role: "status" }, label, meter, message, button("Cancel", stop));
  const waiting = h("div.strip.muted", {}, WAITING);
  /** @type {Transfer | null} */ let transfer = null;
  /** @type {HTMLElement | null} */ let notice = null;
  /** @type {HTMLElement | null} */ let ownNotice = null;
  let isWaiting = false;

  function draw() {
    const running = transfer ?? kernel.get("task");
    app.setBusy(Boolean(running) || kernel.isLost());
    if (kernel.isLost()) return element.querySelector(".mxi-lost-line") ?? fill(element, lostLine(app));
    const shown = running ? task : isWaiting ? waiting : (ownNotice ?? notice);
    if (element.firstChild !== shown) fill(element, shown);
    if (!running) return;
    label.textContent = running.label;
    message.textContent = isWaiting ? WAITING : (running.message ?? "");
    if (running.share == null) meter.removeAttribute("value");
    else meter.setAttribute("value", running.share);
  }

  /** A message of the browser's own, such as a refused upload. @param {Notice | null} told */
  function tell(told) {
    ownNotice = told && noticeLine(app, told, () => tell(null));
    draw();
  }

  kernel.watch(["task"], draw);
  kernel.watch(["notice"], (told) => {
    notice = told && noticeLine(app, told, () => kernel.attempt(() => kernel.ask("dismiss")));
    if (told) ownNotice = null;
    draw();
    if (told?.download && told.view === app.id) downloadFile(app, told.download);
  });
  kernel.watch(["opened"], () => tell(null));

  return {
    element,
    tell,
    showTransfer: (/** @type {Transfer | null} */ now) => ((transfer = now), draw()),
    showWaiting: (/** @type {boolean} */ now) => now === isWaiting || ((isWaiting = now), draw()),
  };
}

/** @param {App} app */
function lostLine({ kernel }) {
  /** @type {{name: string, code: string}[]} */
  const unsaved = kernel.get("unsaved");
  const words = [
    h("b", {}, "Disconnected. "),
    "The kernel was restarted or shut down. Run this cell again, after any that it needs, to get the Inspector back.",
    unsaved.length > 0 && " Your changes were not saved, but their code makes them again.",
  ];
  const blocks = unsaved.map(({ name, code }) => {
    const block = codeBlock(name, "unsaved");
    block.code.textContent = code;
    return block.element;
  });
  return h("div.strip.notice.lost-line", { "data-tone": "warning", role: "alert" }, toneMark("warning"), h("div.grow.stack", {}, h("p", {}, words), blocks));
}

/** @param {App} app @param {Notice} notice @param {() => void} dismiss */
function noticeLine({ kernel }, { tone, text, trace, candidates, replace }, dismiss) {
  const body = h(
    "div.grow",
    {},
    h("span.notice-text", {}, text),
    candidates && h("div.row.candidates", {}, candidates.map((pair) => openButton(kernel, pair))),
    trace && h("details", {}, h("summary", {}, "Details for a bug report"), h("pre.code", {}, trace)),
  );
  return h(
    "div.strip.notice",
    { "data-tone": tone, role: tone === "error" ? "alert" : "status" },
    toneMark(tone),
    body,
    replace && taskButton("Replace", () => kernel.attempt(() => kernel.ask("replace"))),
    h("button.dismiss", { type: "button", onclick: dismiss, "aria-label": "Dismiss" }, "×"),
  );
}
