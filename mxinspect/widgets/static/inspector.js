// One view of an Inspector. `mountGraph` comes from views/static, which is put before these modules.

import { afterNextFrame, fill, h } from "../../views/static/dom.js";
import { paintSwitch } from "./cast.js";
import { detailsPanel } from "./details.js";
import { keepFocus } from "./focus.js";
import { inputsBar } from "./inputs.js";
import { connectKernel } from "./kernel.js";
import { picker } from "./picker.js";
import { pinOverlay } from "./pins.js";
import { syncedSettings } from "./settings.js";
import { routeShortcuts } from "./shortcuts.js";
import { statusLine } from "./status.js";
import { surveyPage } from "./survey.js";
import { tabBook } from "./tabs.js";
import { verdictBar } from "./verdict.js";

/** `on(listener)` and `fire(value)`. With `current`, a new listener hears the present value at once. */
function channel(current = null) {
  const listeners = [];
  return {
    on(listener) {
      listeners.push(listener);
      if (current) listener(current());
    },
    fire: (value) => listeners.forEach((listener) => listener(value)),
  };
}

/** The folder that JupyterLab serves, where its Copy Path starts. */
const labRoot = () => JSON.parse(document.getElementById("jupyter-config-data")?.textContent ?? "{}").serverRoot ?? null;

function render({ model, el }) {
  const root = h("div.theme.inspector");
  routeShortcuts(root);
  root.classList.add("tex2jax_ignore", "mathjax_ignore");
  el.append(root);
  const graphBox = h("div.graph");
  const observers = [];
  const stopKeepingFocus = keepFocus(root);
  let [status, book, graph, details, devicesAsked] = [];

  const kernel = connectKernel(model, el, {
    onRefusal: (notice) => status.tell(notice),
    onWaiting: (isWaiting) => status.showWaiting(isWaiting),
    onAct() {
      status.tell(null);
      placeStatus();
    },
    onLost() {
      root.classList.add("mxi-is-lost");
      statusHome.append(status.element);
      status.tell(null);
    },
  });
  kernel.attempt(() => kernel.ask("greet", { root: labRoot() }));
  const selections = channel();
  const checkpoints = channel();
  const openings = channel();
  const paints = channel(() => app.painted);

  const id = Math.random().toString(36).slice(2);

  /** What the panels of one view share. */
  const app = {
    id,
    kernel,
    selection: null,
    painted: "dtype",
    settings: syncedSettings(kernel, id),
    onSelect: selections.on,
    onNewCheckpoint: checkpoints.on,
    onOtherFiles: openings.on,
    onPaint: paints.on,

    select(selection) {
      graph.select(selection?.node ?? null);
      showSelection(selection);
      // In a low window the graph and the details lie above the table that was clicked, out of sight.
      if (selection) details.scrollIntoView({ block: "nearest" });
    },
    light: (path) => graph?.update({ path }),
    paint(mode) {
      app.painted = mode;
      const preview = mode === "preview" ? kernel.get("plan")?.preview : null;
      graph.update({ preview: preview ?? null, heat: kernel.get("comparison")?.heat[mode] ?? null });
      paints.fire(mode);
    },
    findDevices() {
      devicesAsked ??= kernel.attempt(() => kernel.ask("find_devices"));
    },
    showTab(name) {
      book.show(name);
      book.element.scrollIntoView({ block: "nearest" });
    },
    reviewFix: (code) => book.reviewFix(code),
    placeStatus,
    showTransfer: (transfer) => status.showTransfer(transfer),
    setBusy(isBusy) {
      root.setAttribute("aria-busy", isBusy);
      for (const group of root.querySelectorAll(".mxi-starts-task")) group.disabled = isBusy;
    },
    onResize(element, listener) {
      observers.push(new ResizeObserver(() => requestAnimationFrame(listener)));
      observers.at(-1).observe(element);
    },
  };

  function showSelection(selection) {
    app.selection = selection;
    const width = graphBox.clientWidth;
    root.classList.toggle("mxi-has-selection", Boolean(selection));
    // On a narrow screen the panel has just taken room from the graph, perhaps where the node was.
    if (selection?.node && graphBox.clientWidth < width) afterNextFrame(() => graph.select(app.selection?.node ?? null));
    selections.fire(selection);
  }

  status = statusLine(app);
  details = detailsPanel(app);
  const stage = h("div.stage", {}, h("div.canvas", {}, paintSwitch(app), graphBox), details);
  const statusHome = h("div", {}, status.element);
  fill(root, picker(app), verdictBar(app), statusHome, surveyPage(app), inputsBar(app), stage);
  graph = mountGraph(graphBox, { onSelect: showSelection });

  let [version, opening, drawnScene] = [];
  kernel.watch(["opened"], (opened) => {
    root.classList.toggle("mxi-is-empty", !opened.version);
    root.classList.toggle("mxi-no-graph", opened.operators == null);
    if (!opened.version || opened.version === version) return;
    const [scene, isOtherFile] = [kernel.get("scene"), opened.opening !== opening];
    ({ version, opening } = opened);
    app.painted = "dtype";
    if (scene !== drawnScene) graph.update({ scene: JSON.parse(scene) });
    drawnScene = scene;
    if (isOtherFile) {
      graph.select(null);
      openings.fire();
    }
    checkpoints.fire();
    showSelection(graph.selection());
    drawOverlays();
    // The slow work waits for the first drawing, and never starts where nobody is looking.
    afterNextFrame(() => kernel.look("analyse"));
  });

  function drawOverlays() {
    const [problems, shapes] = [kernel.get("checked")?.problems ?? null, kernel.get("shapes")?.edges ?? null];
    graph.update({ problems, shapes, pins: pinOverlay(kernel.get("pins")) });
    app.paint(app.painted);
  }
  kernel.watch(["checked", "shapes", "plan", "pins"], drawOverlays);
  kernel.watch(["comparison"], (comparison) => app.paint(comparison ? "error" : "dtype"));

  // A click far down a survey opens a screen whose first line would be out of sight.
  let wasSurvey = false;
  kernel.watch(["opened"], ({ isSurvey }) => {
    if (wasSurvey && !isSurvey) root.firstChild.scrollIntoView({ block: "nearest" });
    wasSurvey = isSurvey;
  });

  book = tabBook(app);
  root.append(book.element);

  // What Inspector(node=...) named. The graph must have its size before it can bring a node into view.
  kernel.watch(["selected"], (selected) => {
    if (!selected) return;
    afterNextFrame(() => selected.version === version && app.select({ kind: "node", node: selected.node }));
  });

  // Progress and messages appear beside what was clicked, since the screen is taller than many windows.
  let clicked = null;
  for (const type of ["click", "change", "keydown"]) root.addEventListener(type, (event) => (clicked = event.target), true);
  // The tabs go with their checkpoint, and the words that say why must not go with them.
  kernel.watch(["opened"], ({ version }) => version || statusHome.append(status.element));
  function placeStatus() {
    if (status.element.contains(clicked)) return;
    (book.element.contains(clicked) ? book.statusHome : statusHome).append(status.element);
  }

  return () => {
    for (const observer of observers) observer.disconnect();
    stopKeepingFocus();
    kernel.close();
    graph.destroy();
  };
}

export default { render };
