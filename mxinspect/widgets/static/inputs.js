// @ts-check
// The graph's inputs, whose shapes and dtypes can be stated, and the file that runs take their values from.
import { fill, h } from "../../views/static/dom.js";
import { menu, textButton, textField } from "../../views/static/elements.js";
import { focusedIn, scopeOf } from "./focus.js";
import { valuesFields } from "./values.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {{name: string, role: string, node: number[], dtype: string, shape?: string, givenShape?: string, givenDtype?: string}} Input */

const INPUT_DTYPES = ["float32", "float16", "bfloat16", "float64", "int32", "int64", "uint8", "int8", "bool"];
const INPUTS_AT_FIRST = 3;

/** A field that is left for a button must not redraw the screen under the pointer, or the click would miss. @param {Node} field @param {() => unknown} work */
function afterPress(field, work) {
  if (scopeOf(field).querySelector("button:active")) addEventListener("pointerup", () => work(), { once: true, capture: true });
  else work();
}

/** A shape and a dtype for each input. @param {App} app @param {string} shapeLabel @param {string} dtypeLabel */
export function inputEditors(app, shapeLabel, dtypeLabel) {
  const { kernel } = app;
  const element = h("div.editors");
  let showsAll = false;
  /** @type {Map<Input, HTMLInputElement>} */
  const shapeFields = new Map();

  /** @param {Input} input */
  function editor(input) {
    const commit = () => kernel.act("set_input", { name: input.name, shape: shape.value, dtype: dtype.value });
    const shape = textField(`${shapeLabel} of ${input.name}`, { value: input.givenShape ?? "", onchange: () => afterPress(shape, commit) });
    shape.title = "Such as 1x3x224x224. Left empty, it is guessed";
    shape.classList.add("mxi-shape");
    shapeFields.set(input, shape);
    const inferred = { value: "", label: `${input.dtype} (inferred)` };
    const stated = new Set([...INPUT_DTYPES, ...(input.givenDtype ? [input.givenDtype] : [])]);
    const dtype = menu(`${dtypeLabel} of ${input.name}`, [inferred, ...stated], input.givenDtype ?? "", commit);
    const name = textButton(input.name, () => app.select({ kind: "node", node: input.node }), { title: input.name });
    return h("div.input", {}, name, input.role !== "data" && h("span.tag", {}, input.role), shape, dtype);
  }

  function showGuesses() {
    const guessed = new Map(kernel.get("shapes")?.inputs);
    for (const [{ name, shape: declared }, field] of shapeFields) field.placeholder = guessed.get(name) ?? declared ?? "shape";
  }

  function draw() {
    const inputs = kernel.get("opened").inputs ?? [];
    const focused = focusedIn(element)?.ariaLabel;
    const shown = showsAll ? inputs : inputs.slice(0, INPUTS_AT_FIRST);
    const toggle = () => ((showsAll = !showsAll), draw());
    const more = showsAll ? "fewer" : `${inputs.length - shown.length} more`;
    shapeFields.clear();
    fill(element, shown.map(editor), inputs.length > INPUTS_AT_FIRST && textButton(more, toggle));
    showGuesses();
    [...element.querySelectorAll("input"), ...element.querySelectorAll("select")].find((field) => field.ariaLabel === focused)?.focus();
  }

  let drawn = "";
  kernel.watch(["opened"], (opened) => {
    const inputs = JSON.stringify([opened.opening, opened.inputs]);
    if (inputs !== drawn) draw();
    drawn = inputs;
  });
  kernel.watch(["shapes"], showGuesses);
  return element;
}

/** @param {App} app */
export function inputsBar(app) {
  const title = h("span.muted");
  const element = h("div.strip.inputs", {}, title, inputEditors(app, "Shape", "Dtype"), valuesFields(app));
  app.kernel.watch(["opened"], ({ inputs = [] }) => {
    element.hidden = !inputs.length;
    title.textContent = inputs.length > 1 ? "Inputs" : "Input";
  });
  return element;
}
