// @ts-check
// The Export tab: the model in a form that needs no MXNet, and the proof that such a file is the same model.
import { fill, h } from "../../views/static/dom.js";
import { hint, labelled, menu, taskButton } from "../../views/static/elements.js";
import { codeBlock } from "./code.js";
import { resultHead, resultTable, toleranceField } from "./controls.js";
import { inputEditors } from "./inputs.js";
import { settingBox, settingField } from "./settings.js";

/** @typedef {import("./app.js").App} App */

/** Only a format that holds the graph can be proved. */
const EXPORT_FORMATS = [
  { value: "onnx", label: "ONNX", hasGraph: true, about: "One file that ONNX Runtime, TensorRT and others run." },
  { value: "torch", label: "PyTorch source", hasGraph: true, about: "A folder with a model.py to read, change and train, and its weights." },
  { value: "safetensors", label: "safetensors", hasGraph: false, about: "The arrays alone, by name, in their own dtypes." },
];
const PROOF = " It is run beside the checkpoint, on the values under “Run on”, and is written only if the two agree.";

/** The verdict, its runs and its line of code. @param {App} app @param {any} done @param {string} name @param {HTMLElement | false} [control] */
function proofOf(app, done, name, control) {
  const line = codeBlock("In Python", name);
  line.code.textContent = done.code;
  const runs = done.rows.length > 0 && h("section.stack", {}, h("h4.run-caption", {}, done.caption), resultTable(done));
  return [resultHead(app, done, control), h("div.columns", {}, runs, line.element)];
}

/** @param {App} app */
function verifySection(app) {
  const verify = () => app.kernel.act("verify");
  const path = settingField(app, "verify_path", "File to verify", { size: 34, placeholder: "an .onnx file, or a folder with model.py" }, verify);
  const about = h("span.muted", {}, "against this checkpoint, with the same inputs and tolerance. A model.py is run.");
  const result = h("div.stack", { "data-result": "verification" });
  app.kernel.watch(["verification"], (done) => fill(result, done && proofOf(app, done, "verify")));
  return h("section.stack.verify", {}, h("div.row", {}, taskButton("Verify", verify), path, about), result);
}

/** @param {App} app */
export function exportPanel(app) {
  const { kernel, settings } = app;
  const start = () => target.reportValidity() && kernel.act("export");
  const target = settingField(app, "export_target", "Export to", { size: 24, required: true, pattern: ".*\\S.*" }, start);
  const formats = settings.bind("export_format", menu("Format", EXPORT_FORMATS.map(({ value, label }) => ({ value, label })), null));
  const opset = labelled("opset", settingField(app, "opset", "Opset", { placeholder: "default", class: "mxi-tolerance" }, start));
  const prove = settingBox(app, "prove_export", "Prove it");
  const tolerance = labelled("with tolerance", toleranceField(app, "export_tolerance"));
  const free = h("span.muted", {}, "The batch, and any other size that the graph allows, stays free.");
  const shapes = h("div.row.inputs", {}, h("span.muted", {}, "Example shapes"), inputEditors(app, "Example shape", "Example dtype"), free);
  const [about, result, verifying] = [hint(), h("div.stack", { "data-result": "export" }), verifySection(app)];

  settings.watch((values) => {
    const format = EXPORT_FORMATS.find((each) => each.value === values.export_format) ?? EXPORT_FORMATS[0];
    opset.hidden = format.value !== "onnx";
    prove.hidden = tolerance.hidden = shapes.hidden = verifying.hidden = !format.hasGraph;
    fill(about, format.about, format.hasGraph && values.prove_export && PROOF);
  });
  kernel.watch(["export"], (done) => {
    const download = taskButton("Download the export", () => kernel.act("download_export", { view: app.id }), { title: "To your computer" });
    fill(result, done ? proofOf(app, done, "export", done.files.length > 0 && download) : about);
  });

  const controls = h("div.row", {}, taskButton("Export", start, { primary: true }), labelled("as", formats), labelled("to", target), opset, prove, tolerance);
  return { element: h("div.panel", {}, controls, shapes, result, verifying) };
}
