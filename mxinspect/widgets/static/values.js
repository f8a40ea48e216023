// @ts-check
// "Run on": the file or folder that runs take their values from, their labels, and how pixels become values.
import { h } from "../../views/static/dom.js";
import { labelled, menu } from "../../views/static/elements.js";
import { settingField } from "./settings.js";

const CHANNELS = [{ value: "", label: "RGB, or grey if it takes one" }, "BGR"];
const STATED_DEFAULTS = { scale: "1/255", mean: "0", std: "1" };

/** @param {import("./app.js").App} app */
export function valuesFields(app) {
  /** @param {string} text @param {HTMLElement} field */
  const named = (text, field) => labelled(h("span.muted", {}, text), field);
  const path = settingField(app, "inputs", "Input values", {
    placeholder: "random, an .npz or pictures",
    size: 24,
    title: "An .npz file with an array for each input, a picture, or a folder of pictures",
  });
  const labels = settingField(app, "labels", "Labels", {
    placeholder: "an .npz, for accuracy",
    size: 18,
    title: "A class number for each input under “Run on”, in order. A folder with a subfolder for each class needs none",
  });
  const each = "One number, or one for each channel";
  /** @type {Record<string, HTMLInputElement>} */
  const numbers = {
    scale: settingField(app, "scale", "Pixel scale", { size: 17, title: "Such as 1 or 1/255" }),
    mean: settingField(app, "mean", "Pixel mean", { size: 17, title: each }),
    std: settingField(app, "std", "Pixel std", { size: 17, title: each }),
  };
  const fields = [
    named("Scale", numbers.scale),
    named("Mean", numbers.mean),
    named("Std", numbers.std),
    named("Channels", app.settings.bind("channels", menu("Channel order", CHANNELS, ""))),
    named("White", settingField(app, "white", "White level", { placeholder: "from the file", size: 11, title: "The stored value that counts as 255, such as 4095 for 12 bits" })),
  ];
  const scaling = h("div.row.scaling", {}, fields, h("span.muted", {}, "A pixel p, from 0 to 255, becomes (p × scale − mean) / std."));
  app.settings.watch((values) => {
    scaling.hidden = /^$|\.npz\W?$/i.test(values.inputs.trim());
    // Once one of the three is stated, the checkpoint is not asked for the others.
    const isStated = Object.keys(STATED_DEFAULTS).some((name) => values[name].trim());
    for (const [name, usual] of Object.entries(STATED_DEFAULTS)) numbers[name].placeholder = isStated ? usual : "from the checkpoint";
  });
  return [h("div.row.run-on", {}, named("Run on", path), named("Labels", labels)), scaling];
}
