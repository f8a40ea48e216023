// The Cast tab: a plan that is previewed on the graph, pins, and the cast itself.

import { fill, h } from "../../views/static/dom.js";
import { button, hint, labelled, taskButton, textButton } from "../../views/static/elements.js";
import { keepIoBox, resultHead, targetMenu } from "./controls.js";
import { kernelTable } from "./kernel_table.js";
import { pinList } from "./pins.js";
import { settingBox } from "./settings.js";

export function castPanel(app) {
  const { kernel } = app;
  const result = h("div.stack");
  const steps = kernelTable(app, "plan", () => "This checkpoint has nothing to cast.");
  let isPreviewing = Boolean(kernel.get("plan")?.preview);
  const preview = () => {
    isPreviewing = true;
    app.paint("preview");
    kernel.act("preview");
  };
  const cast = () => {
    isPreviewing = false;
    kernel.act("cast");
  };
  const controls = h(
    "div.row",
    {},
    labelled("Cast to", targetMenu(app)),
    keepIoBox(app),
    settingBox(app, "prove_cast", "Prove it", "Without it nothing is run, and a layer that overflows goes unnoticed"),
    h("span.grow"),
    taskButton("Preview", preview),
    taskButton("Cast", cast, { primary: true }),
  );

  kernel.watch(["plan"], (plan) => {
    if (!plan) {
      const precision = textButton("Precision", () => app.showTab("Precision"));
      const proof = "Cast runs the model on the values under “Run on”, and keeps wide the layers that would spoil its outputs. ";
      const advice = "Preview runs nothing, and shows the plain cast on the graph. Select a node or a block there to pin it to a dtype. ";
      return fill(result, hint(proof, advice, precision, " takes a tolerance of your own."));
    }
    fill(result, resultHead(app, plan), steps.element);
    steps.load();
  });

  // The kernel takes a preview away when its options change, so ask for the next one.
  let previewed = null;
  const follow = () => {
    const options = JSON.stringify([app.settings.get("dtype"), app.settings.get("keep_io"), kernel.get("pins")]);
    if (isPreviewing && previewed && options !== previewed) kernel.act("preview");
    previewed = options;
  };
  kernel.watch(["opened"], () => previewed && (isPreviewing = false));
  app.settings.watch(follow);
  kernel.watch(["pins"], follow);

  const about = "This graph has int8 or fused operators. Dequantizing writes them as plain float ones, which any MXNet runs and which can be cast.";
  const quantized = h("div.remedy.offer", {}, h("p.grow", {}, about), taskButton("Dequantize", () => kernel.act("dequantize")));
  kernel.watch(["quantized"], (isQuantized) => (quantized.hidden = !isQuantized));
  return { element: h("div.panel", {}, quantized, controls, pinList(app), result) };
}

/** Over the graph: what its colours mean just now, when there is a choice. */
export function paintSwitch(app) {
  const segments = h("div.segments");
  const element = h("div.row.paint", {}, h("span.muted", {}, "Colour by"), segments);
  let drawn = null;
  app.onPaint((painted) => {
    const [plan, comparison] = [app.kernel.get("plan"), app.kernel.get("comparison")];
    const modes = [
      ["dtype", "Dtype"],
      plan?.preview && ["preview", `Planned ${plan.dtype}`],
      comparison && ["error", "Error"],
      comparison && ["headroom", "Headroom"],
    ].filter(Boolean);
    // A button that is replaced loses the focus, and a click that is under way.
    if (String(modes) !== drawn) fill(segments, modes.map(([mode, label]) => button(label, () => app.paint(mode))));
    drawn = String(modes);
    modes.forEach(([mode], index) => segments.children[index].setAttribute("aria-pressed", mode === painted));
    element.hidden = modes.length < 2;
  });
  return element;
}
