// @ts-check
// "Run on": the file or folder that runs take their values from, their labels, and how pixels become values.
import { h } from "../../views/static/dom.js";
import { labelled, menu } from "../../views/static/elements.js";
import { settingField } from "./settings.js";

const CHANNELS = [{ value: "", label: "RGB, or grey if it takes one" }, "BGR"];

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
  const fields = [
    named("Scale", settingField(app, "scale", "Pixel scale", { placeholder: "from the checkpoint", size: 17, title: "Such as 1 or 1/255" })),
    named("Mean", settingField(app, "mean", "Pixel mean", { placeholder: "default", size: 17, title: each })),
    named("Std", settingField(app, "std", "Pixel std", { placeholder: "default", size: 17, title: each })),
    named("Channels", app.settings.bind("channels", menu("Channel order", CHANNELS, ""))),
  ];
  const scaling = h("div.row.scaling", {}, fields, h("span.muted", {}, "A pixel p, from 0 to 255, becomes (p × scale − mean) / std."));
  app.settings.watch(({ inputs }) => (scaling.hidden = /^$|\.npz\W?$/i.test(inputs.trim())));
  return [h("div.row.run-on", {}, named("Run on", path), named("Labels", labels)), scaling];
}
