// @ts-check
// The two bars over the panels: the steps of the job, and the tabs of the step that is open.
import { fill, h } from "../../views/static/dom.js";
import { toneMark } from "./verdict.js";

/** @typedef {{title: string, about: string, tabs: string[]}} TabGroup */

/** One stop for the Tab key, and arrows within. @param {HTMLElement[]} tabs @param {HTMLElement} chosen */
function markChosen(tabs, chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", String(tab === chosen));
    tab.tabIndex = tab === chosen ? 0 : -1;
  }
}

/** @param {string} selector @param {string} label @param {HTMLElement[]} tabs */
function tabList(selector, label, tabs) {
  /** @param {KeyboardEvent} event */
  function onkeydown({ key, target }) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = move && tabs.at((tabs.findIndex((tab) => tab === target) + move) % tabs.length);
    if (!next) return;
    next.click();
    next.focus();
  }
  return h(selector, { role: "tablist", "aria-label": label, onkeydown }, tabs);
}

/** `onPick` hears of clicks, and `choose` marks a tab. @param {TabGroup[]} steps @param {(tab: string) => void} onPick */
export function stepBars(steps, onPick) {
  const names = steps.flatMap((step) => step.tabs);
  const badges = Object.fromEntries(names.map((name) => [name, h("span.badge", { "aria-hidden": true })]));
  /** A step opens on the tab that it was left on. @type {Map<TabGroup, string>} */
  const leftOn = new Map();

  /** @param {TabGroup} step @param {number} index */
  function stepButton(step, index) {
    const onclick = () => onPick(leftOn.get(step) ?? step.tabs[0]);
    const words = [h("b", {}, step.title), h("span.step-about", {}, step.about)];
    return h("button.step", { type: "button", role: "tab", "data-step": step.title, onclick }, h("span.step-number", {}, index + 1), words);
  }
  /** @param {string} name */
  const tabButton = (name) => h("button.tab", { type: "button", role: "tab", "data-tab": name, onclick: () => onPick(name) }, name, badges[name]);
  const [stepButtons, tabButtons] = [steps.map(stepButton), names.map(tabButton)];

  return {
    elements: [tabList("div.steps", "Steps", stepButtons), tabList("div.tabs", "Tabs", tabButtons)],
    /** @param {string} name */
    choose(name) {
      const at = steps.findIndex((step) => step.tabs.includes(name));
      leftOn.set(steps[at], name);
      markChosen(stepButtons, stepButtons[at]);
      markChosen(tabButtons, tabButtons[names.indexOf(name)]);
      names.forEach((each, index) => (tabButtons[index].hidden = !steps[at].tabs.includes(each)));
    },
    /** @param {string} name @param {string | undefined} tone */
    badge: (name, tone) => fill(badges[name], tone && toneMark(tone)),
  };
}
