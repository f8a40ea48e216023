// @ts-check
// The fields' values. The kernel keeps them (settings.py), and takes a result away when one that it used changes.
import { h } from "../../views/static/dom.js";
import { labelled, textField } from "../../views/static/elements.js";

/** @typedef {import("./app.js").App} App */

/** @param {App["kernel"]} kernel @param {string} view @returns {App["settings"]} */
export function syncedSettings(kernel, view) {
  /** @type {Record<string, any>} */ let values = {};
  /** @type {((values: Record<string, any>) => void)[]} */ const listeners = [];
  let edits = 0;

  /** @param {Record<string, any>} next */
  function take(next) {
    values = next;
    for (const listener of listeners) listener(values);
  }
  // The echo of an older keystroke must not undo a newer one.
  kernel.watch(["settings"], (settings) => (settings.editsHeard[view] ?? 0) >= edits && take(settings.values));

  /** @type {App["settings"]} */
  const settings = {
    get: (name) => values[name],
    change(changes) {
      kernel.attempt(() => kernel.ask("edit", { changes, view, number: ++edits }));
      take({ ...values, ...changes });
    },
    watch(listener) {
      listeners.push(listener);
      listener(values);
    },
    bind(name, element) {
      const field = /** @type {any} */ (element);
      const property = field.type === "checkbox" ? "checked" : "value";
      field.addEventListener("input", () => settings.change({ [name]: field[property] }));
      settings.watch(() => field[property] === values[name] || (field[property] = values[name]));
      return element;
    },
  };
  return settings;
}

/** @param {App} app @param {string} name @param {string} label @param {Record<string, unknown>} properties @param {(() => unknown) | null} onEnter */
export function settingField({ settings }, name, label, properties = {}, onEnter = null) {
  return settings.bind(name, textField(label, properties, onEnter));
}

/** @param {App} app @param {string} name @param {string} text @param {string} [title] */
export function settingBox({ settings }, name, text, title) {
  return labelled(settings.bind(name, h("input", { type: "checkbox", title })), text);
}
