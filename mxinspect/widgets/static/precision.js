// The Precision tab: the search for a safe cast, and the error layer by layer.

import { fill, h } from "../../views/static/dom.js";
import { hint, labelled, taskButton } from "../../views/static/elements.js";
import { depthPlot } from "./charts.js";
import { deviceMenu, keepIoBox, resultHead, targetMenu, toleranceField } from "./controls.js";
import { kernelTable } from "./kernel_table.js";
import { pinList } from "./pins.js";

export function precisionPanel(app) {
  const { kernel } = app;
  const result = h("div.stack");
  const plotBox = h("div.plot");
  const layers = kernelTable(app, "layers", () => "No layer was measured.");
  const measure = taskButton("Measure this cast", () => kernel.act("compare"));
  kernel.watch(["opened"], ({ cast }) => {
    measure.firstChild.disabled = !cast;
    measure.title = cast ? "Run it beside the checkpoint from before the cast" : "There is no cast to measure yet";
  });

  let plot = null;
  function drawPlot() {
    const comparison = kernel.get("comparison");
    if (!comparison || !plotBox.clientWidth) return;
    plot = depthPlot(comparison, plotBox.clientWidth, (node) => app.select({ kind: "node", node }));
    plot.mark(app.selection?.node);
    fill(plotBox, plot.element);
  }
  app.onResize(plotBox, drawPlot);
  app.onSelect((selection) => plot?.mark(selection?.node));

  kernel.watch(["comparison"], (comparison) => {
    if (!comparison) {
      const search = "The search runs the model, keeps in float32 only the layers that the tolerance needs, and casts the rest.";
      return fill(result, hint(search, " It proves more with real values: name an .npz file or pictures under “Run on”, above the graph."));
    }
    fill(result, h("div.columns", {}, plotBox, resultHead(app, comparison)), layers.element);
    drawPlot();
    layers.load();
  });

  const search = taskButton("Find the safe cast", () => kernel.act("search"), { primary: true });
  const controls = h(
    "div.row",
    {},
    search,
    labelled("to", targetMenu(app)),
    labelled("with tolerance", toleranceField(app, "tolerance")),
    deviceMenu(app),
    keepIoBox(app),
    h("span.grow"),
    measure,
  );
  return { element: h("div.panel", {}, controls, pinList(app), result), onShow: app.findDevices };
}
