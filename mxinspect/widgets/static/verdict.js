// The line that says what is wrong, and the buttons that mend and keep it.

import { fill, h } from "../../views/static/dom.js";
import { button, labelled, taskButton } from "../../views/static/elements.js";
import { settingField } from "./settings.js";

const TONE_MARKS = { error: "✕", warning: "!", ok: "✓", note: "i" };

export function toneMark(tone) {
  return h("span.mark", { "data-tone": tone, role: "img", "aria-label": tone }, TONE_MARKS[tone]);
}

export function verdictBar(app) {
  const { kernel } = app;
  const words = h("div.verdict-words");
  const fixing = h("span");
  const undo = button("Undo", () => kernel.act("undo"));
  const redo = button("Redo", () => kernel.act("redo"));
  const offers = h("div.strip");
  const saving = savePanel(app);
  const showSaving = (shown) => {
    saving.hidden = !shown;
    saveToggle.setAttribute("aria-expanded", shown);
  };
  const saveToggle = button("Save…", () => showSaving(saving.hidden));
  const history = h("fieldset.starts-task", {}, undo, redo);
  const bar = h("div.verdict", {}, words, h("div.row", {}, fixing, history, saveToggle));
  showSaving(false);

  kernel.watch(["opened", "checked", "disk"], (opened, checked, disk) => {
    bar.hidden = offers.hidden = !checked;
    if (!checked) return showSaving(false);
    const reopen = disk.changedFiles && opened.path && taskButton("Open again", () => kernel.act("reopen"));
    fill(offers, reopen, opened.likely.map((pair) => openButton(kernel, pair)));
    offers.hidden = !offers.firstChild;
    const [tone, verdict, aside] = disk.changedFiles
      ? ["warning", `Changed or removed since it was opened: ${disk.changedFiles}.`, savedState(opened, disk)]
      : [checked.tone, checked.verdict, checked.scanned ? savedState(opened, disk) : "Reading the values…"];
    bar.dataset.tone = tone;
    const text = h("span.verdict-text", { role: "status" }, verdict);
    fill(words, toneMark(tone), h("div", {}, text, " ", aside && h("span.aside", {}, aside)));
    for (const [control, verb, what] of [[undo, "Undo", opened.undo], [redo, "Redo", opened.redo]]) {
      control.disabled = !what;
      control.title = what ? `${verb} ${what}` : "";
    }
  });

  app.onOtherFiles(() => showSaving(false));

  let offered = null;
  kernel.watch(["checked"], (checked) => {
    // The scan of the values seldom changes the fixes, and a button that is replaced loses its click.
    const fixes = JSON.stringify(checked?.findings.map((each) => each.fix && [each.code, each.fix]).filter(Boolean));
    if (fixes !== offered) fill(fixing, checked && fixButton(app, checked.findings));
    offered = fixes;
  });
  return h("div", {}, bar, offers, blockStrip(app), saving);
}

/** The path above names the files that were opened, which a fix or a cast does not change. */
function savedState({ changed }, { savedAs }) {
  // Both files are named, because the prefix or the graph alone may open a later epoch.
  return changed && (savedAs.length ? `Saved as ${savedAs.join(" and ")}.` : "Not saved yet.");
}

export const openButton = (kernel, { label, path, params }) => taskButton(label, () => kernel.act("open", { path, params }));

/** For arrays with no graph: the zoo nets that fit them, and a field for the user's own block. */
function blockStrip(app) {
  const { kernel } = app;
  const build = () => kernel.act("build_graph");
  const title = "Your code is run, so name only what you trust";
  const block = settingField(app, "block", "Block", { placeholder: "nets.py:build, or a zoo net’s name", size: 32, title }, build);
  const choices = h("div.row");
  const element = h("div.strip", {}, labelled("Build the graph from", block), taskButton("Build", build, { title }), choices);
  kernel.watch(["opened", "checked"], (opened, checked) => {
    element.hidden = !(checked && opened.path && opened.arrays && opened.operators == null);
    const names = checked?.findings.find(({ code, fix }) => code === "graph-zoo" && !fix)?.names ?? [];
    if (String(names) !== choices.dataset.names) fill(choices, names.map((name) => taskButton(`Open as ${name}`, () => kernel.act("reopen", { block: name }))));
    choices.dataset.names = names;
  });
  return element;
}

function fixButton(app, findings) {
  const fixable = findings.filter((finding) => finding.fix);
  const safe = fixable.filter((finding) => finding.fix.safe);
  const isUrgent = (list) => list.some((finding) => finding.severity !== "note");
  if (isUrgent(safe)) {
    const title = safe.map((finding) => finding.fix.description).join("\n");
    return taskButton("Fix", () => app.kernel.act("fix"), { primary: true, title });
  }
  const guess = fixable.find((finding) => finding.severity !== "note");
  const title = "The only fix is a reasoned guess, so it is shown first";
  return guess && taskButton("Review fix…", () => app.reviewFix(guess.code), { primary: true, title });
}

function savePanel(app) {
  const { kernel } = app;
  const act = (action, options) => () => prefix.reportValidity() && kernel.act(action, options);
  const prefix = settingField(app, "prefix", "Prefix", { size: 28, required: true, pattern: ".*\\S.*" }, act("save"));
  return h(
    "div.strip.saving",
    {},
    labelled("Save as", prefix),
    h("span.muted.grow.clipped", { title: "The endings of the two files" }, "-symbol.json, -0000.params"),
    taskButton("Save", act("save"), { primary: true, title: "Write both files where the notebook runs" }),
    taskButton("Download", act("download", { view: app.id }), { title: "Both files, as a zip, to your computer" }),
    taskButton("Write report", act("report"), { title: "One HTML file with no weights, for a bug report" }),
  );
}
