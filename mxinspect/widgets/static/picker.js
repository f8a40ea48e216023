// The top bar: a path, a folder browser, the examples and upload.

import { fill, h } from "../../views/static/dom.js";
import { button, hint, menu, taskButton, textButton, textField } from "../../views/static/elements.js";
import { focusedIn } from "./focus.js";
import { uploadFiles } from "./transfer.js";
import { toneMark } from "./verdict.js";

const FILE_KINDS = { folder: "folder", graph: "graph", params: "arrays", archive: "archive", inputs: "inputs", picture: "picture" };

const hasMany = ({ entries }) => entries.filter(({ kind }) => ["folder", "graph", "archive"].includes(kind)).length > 1;

export function picker(app) {
  const { kernel } = app;
  const open = () => {
    if (!path.value.trim()) return showDrawer("browse");
    kernel.act("open", { path: path.value.trim(), params: params.value.trim() || null });
  };
  const placeholder = "A symbol or params file, a prefix, an archive, or a folder of many";
  // A params file belongs to the path that it was typed beside.
  const path = textField("Path", { placeholder, oninput: () => paramsAreOld && (params.value = "") }, open);
  const params = textField("Params file", { oninput: () => (paramsAreOld = false) }, open);
  params.title = "Needed only when the params file's name does not pair with the graph's";
  path.classList.add("mxi-path");
  params.classList.add("mxi-params");
  let paramsAreOld = false;

  const chooser = h("input", { type: "file", multiple: true, hidden: true });
  chooser.onchange = () => {
    const files = [...chooser.files];
    chooser.value = "";
    if (files.length) uploadFiles(app, files);
  };

  const epochs = h("span");
  const backButtons = h("div.strip.muted");
  const unsaved = h("div.strip.unsaved");
  const drawer = h("div.drawer");
  const toggles = {
    browse: button("Browse", () => showDrawer(shown === "browse" ? null : "browse")),
    examples: button("Examples", () => showDrawer(shown === "examples" ? null : "examples")),
  };
  let shown = null;

  function showDrawer(which) {
    shown = which;
    for (const [name, toggle] of Object.entries(toggles)) toggle.setAttribute("aria-expanded", name === which);
    const { version, previous, isSurveying } = kernel.get("opened");
    const welcome = !version && !previous && !isSurveying && !kernel.get("survey") && !which;
    const wants = (name) => welcome || which === name;
    if (focusedIn(drawer)) toggles.browse.focus({ preventScroll: true });
    fill(drawer, wants("browse") && folderBrowser(path.value.trim()), wants("examples") && exampleList());
    drawer.hidden = !welcome && !which;
  }

  const useValues = (chosen) => kernel.act("use_values", { files: [chosen] });

  function choose({ kind, path: chosen }) {
    if (["inputs", "picture"].includes(kind)) return useValues(chosen);
    kernel.act("open", { path: chosen });
  }

  function folderBrowser(start) {
    const element = h("section.browser", { "aria-label": "Folders" }, h("h4", {}, "Files"));
    const entryOf = (entry) => {
      const onclick = () => (entry.kind === "folder" ? enter(entry.path) : choose(entry));
      const main = h(
        "button.entry",
        { type: "button", onclick, "data-kind": entry.kind, "data-path": entry.path },
        h("span.entry-name", {}, entry.name + (entry.kind === "folder" ? "/" : "")),
        h("span.muted", {}, [FILE_KINDS[entry.kind], entry.size].filter(Boolean).join(", ")),
      );
      const { path: graph, operators } = kernel.get("opened");
      const canPair = graph && operators != null && ["params", "other"].includes(entry.kind);
      const pair = () => kernel.act("open", { path: graph, params: entry.path });
      const title = "Open the graph on screen with these arrays";
      return h("li", {}, main, canPair && textButton("use as arrays", pair, { title }));
    };
    let here = null;
    async function enter(folder) {
      const listing = await kernel.attempt(() => kernel.ask("folder", { path: folder }));
      if (!listing) return;
      const [hadFocus, left] = [focusedIn(element), here];
      here = listing.path;
      const survey = hasMany(listing) && textButton("Survey this folder", () => kernel.act("survey", { path: listing.path }));
      const pictures = listing.pictures && textButton("Run on this folder’s pictures", () => useValues(listing.pictures));
      const up = listing.parent && entryOf({ name: "..", kind: "folder", path: listing.parent });
      fill(
        element,
        h("h4", { title: listing.folder }, "Files in ", h("span.mono", {}, listing.folder)),
        h("div.row.folder-actions", {}, survey, pictures),
        h("ul.list", {}, up, listing.entries.map(entryOf)),
        listing.more > 0 && hint(`And ${listing.more} more. Type the path of one above.`),
      );
      // The entry that had the focus is gone. On the way up, it goes to the folder that was just left.
      const entries = [...element.querySelectorAll(".mxi-entry")];
      if (hadFocus) (entries.find((entry) => entry.dataset.path === left) ?? entries[0])?.focus();
    }
    enter(start);
    return element;
  }

  function exampleList() {
    const list = h("ul.list");
    const exampleOf = ([name, description]) => {
      const onclick = () => kernel.act("open_example", { name });
      const words = [h("b", {}, name), h("span.muted", {}, description)];
      return h("li", {}, h("button.entry.example", { type: "button", onclick }, words));
    };
    kernel.attempt(async () => fill(list, (await kernel.ask("examples")).map(exampleOf)));
    return h("section.examples", { "aria-label": "Examples" }, h("h4", {}, "Or try an example"), list);
  }

  kernel.watch(["opened", "unsaved"], (opened, all) => {
    const resume = ({ name, version }) => taskButton(name, () => kernel.act("resume", { version }), { title: "Go back to it, with its changes" });
    const elsewhere = all.filter((each) => each.version !== opened.version);
    fill(unsaved, toneMark("warning"), "Changed and not saved:", elsewhere.map(resume));
    unsaved.hidden = !elsewhere.length;
  });

  let drawn = null;
  kernel.watch(["opened"], (opened) => {
    if (opened.version && opened.version === drawn?.version && opened.path === drawn.path) return;
    drawn = opened;
    path.value = opened.path ?? "";
    params.value = opened.params ?? "";
    params.placeholder = opened.files?.[1] ?? "params file";
    paramsAreOld = true;
    requestAnimationFrame(() => (path.scrollLeft = path.scrollWidth));
    const options = opened.epochs?.map((epoch) => ({ value: epoch, label: `epoch ${epoch}` })) ?? [];
    const openEpoch = (epoch) => kernel.act("open_epoch", { epoch: Number(epoch) });
    const current = opened.epoch == null ? [{ value: "", label: "epoch…", disabled: true }] : [];
    const offered = options.length + current.length > 1 && opened.path;
    fill(epochs, offered && menu("Epoch", [...current, ...options], opened.epoch ?? "", openEpoch));
    epochs.hidden = !offered;
    const survey = !opened.isSurvey && kernel.get("survey");
    backButtons.hidden = !(opened.previous || survey);
    fill(
      backButtons,
      !opened.version && !opened.isSurvey && "Nothing is open under this path.",
      survey && taskButton("Back to the survey", () => kernel.act("back_to_survey"), { title: survey.path }),
      survey && h("span.grow.clipped", {}, survey.headline),
      opened.previous && taskButton(`Back to ${opened.previous}`, () => kernel.act("go_back")),
    );
    showDrawer(null);
  });

  const title = "From your computer: a symbol and a params file, an archive, an .npz of inputs, or pictures";
  const upload = taskButton("Upload", () => chooser.click(), { title });
  const bar = [path, params, h("div.row", {}, epochs, taskButton("Open", open), toggles.browse, toggles.examples, upload, chooser)];
  return h("div.picker", {}, h("div.row", {}, bar), backButtons, unsaved, drawer);
}
