// @ts-check
// The Forward tab: one run, its outputs, and what it makes of each picture.
import { fill, h } from "../../views/static/dom.js";
import { hint, taskButton } from "../../views/static/elements.js";
import { deviceMenu, resultHead, resultTable } from "./controls.js";
import { settingField } from "./settings.js";

/** @param {[name: string, thumbnail: string, said: string[]]} picture */
function pictureCard([name, thumbnail, said]) {
  const caption = h("figcaption", {}, h("div.mono", { title: name }, name), said.map((line) => h("div", {}, line)));
  return h("figure.picture", {}, h("img", { src: thumbnail, alt: "" }), caption);
}

/** @param {import("./app").App} app */
export function forwardPanel(app) {
  const { kernel } = app;
  const result = h("div.stack");
  const absent = h("div.absent");
  const save = () => kernel.act("save_outputs");
  const file = settingField(app, "outputs_file", "File for the outputs", { size: 18 }, save);
  const saving = h("span.row", {}, file, taskButton("Save outputs", save));

  kernel.watch(["choices"], (/** @type {{label: string, unavailable: string}[] | null} */ choices) => {
    const lacking = choices?.filter((choice) => choice.unavailable) ?? [];
    const items = lacking.map(({ label, unavailable }) => h("li", {}, h("b", {}, label), `: ${unavailable}`));
    fill(absent, items.length > 0 && [h("h4", {}, "Not available here"), h("ul.kept.muted", {}, items)]);
  });

  kernel.watch(["forward"], (forward) => {
    saving.hidden = !forward?.rows.length;
    if (!forward) return fill(result, hint("Runs the model once, in a process of its own. Inputs that you have not stated above are guessed."));
    const { rows, pictures } = forward;
    const cards = pictures.length > 0 && h("div.pictures", {}, pictures.map(pictureCard));
    fill(result, resultHead(app, forward), cards, rows.length > 0 && resultTable(forward));
  });

  const run = taskButton("Run forward test", () => kernel.act("forward"), { primary: true });
  const controls = h("div.row", {}, run, deviceMenu(app), h("span.grow"), saving);
  return { element: h("div.panel", {}, controls, result, absent), onShow: app.findDevices };
}
