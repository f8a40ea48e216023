// One view's connection to the kernel: questions with answers, and the traits that the kernel syncs.
// The kernel speaks only when it is spoken to (outbox.py), so while it has work under way, a view keeps collecting.
import { onReturn } from "./returning.js";

const SLOW_ANSWER_MS = 2000;
const SHORTEST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 200;
const ENDS = ["restarting", "autorestarting", "dead"];
const LOST = "The kernel is gone.";

/** The kernel refused, in words meant for the reader. */
export class Refusal extends Error {
  constructor(text, { trace = null, tone = "error" } = {}) {
    super(text);
    Object.assign(this, { trace, tone });
  }
}

export function connectKernel(model, el, { onRefusal, onWaiting, onAct, onLost }) {
  // Every view of a widget hears every answer.
  const view = Math.random().toString(36).slice(2);
  const unanswered = new Map();
  const listeners = [];
  let asked = 0;
  let askedAt = 0;
  let collector = null;
  let silence = null;

  function listen(event, listener) {
    model.on(event, listener);
    listeners.push([event, listener]);
  }

  /** A free kernel replies to each message at once, if only to say that it is working. */
  function send(message, buffers = []) {
    silence ??= setTimeout(() => onWaiting(true), SLOW_ANSWER_MS);
    model.send(message, undefined, buffers);
  }

  function stopTimers() {
    clearTimeout(collector);
    clearTimeout(silence);
    silence = null;
  }

  listen("msg:custom", ({ answers, isWorking }, buffers) => {
    stopTimers();
    onWaiting(false);
    // The longer the work has taken, the less a pause is noticed.
    const pause = Math.min(Math.max((performance.now() - askedAt) / 5, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    if (isWorking) collector = setTimeout(() => send({}), pause);
    for (const { id, answer, buffer, refusal } of answers) unanswered.get(id)?.(buffer == null ? answer : buffers[buffer], refusal);
  });

  // JupyterLab tells a widget nothing of a restart or a shutdown, so the kernel's own signals are heard too.
  const connection = model.widget_manager?.kernel;
  let isLost = false;
  function lose() {
    isLost = true;
    stopTimers();
    for (const answer of [...unanswered.values()]) answer(null, { text: LOST });
    onLost();
  }
  const checkConnection = () => el.closest(".jupyter-widgets-disconnected") && lose();
  listen("comm_live_update", checkConnection);
  const checkStatus = (_, status) => ENDS.includes(status) && lose();
  connection?.statusChanged?.connect(checkStatus);
  connection?.disposed?.connect(lose);
  queueMicrotask(checkConnection);

  // Not through `send`: the reader has asked for nothing, so a busy kernel is no news.
  let isCheckingDisk = false;
  listen("msg:custom", () => (isCheckingDisk = false));
  const stopCheckingDisk = onReturn(el, connection, () => {
    if (isLost || isCheckingDisk) return;
    isCheckingDisk = true;
    model.send({ id: null, request: "check_disk", options: {} });
  });

  const get = (trait) => model.get(`_${trait}`);

  function ask(request, options = {}, buffers = []) {
    if (isLost) return Promise.reject(new Refusal(LOST));
    const id = `${view}-${asked++}`;
    askedAt = performance.now();
    return new Promise((resolve, reject) => {
      unanswered.set(id, (answer, refusal) => {
        unanswered.delete(id);
        if (refusal) reject(new Refusal(refusal.text, refusal));
        else resolve(answer);
      });
      send({ id, request, options }, buffers);
    });
  }

  /** Run `work`, and show the reader a refusal that ends it. */
  async function attempt(work) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      onRefusal({ tone: error.tone, text: error.message, trace: error.trace });
    }
  }

  return {
    get,
    ask,
    attempt,
    isLost: () => isLost,

    /** Start what a button stands for. Its progress and result come back as traits. */
    act(action, options = {}) {
      onAct();
      return attempt(() => ask("act", { action, options }));
    },

    /** Ask about the checkpoint on screen. There is no answer if another has taken its place since. */
    async look(request, options = {}) {
      const { version } = get("opened");
      if (!version) return null;
      const answer = await attempt(() => ask(request, { version, ...options }));
      return version === get("opened").version ? answer : null;
    },

    /** Call `draw` with these traits now, and once for each message that changes any of them. */
    watch(traits, draw) {
      let drawn = [];
      const redraw = () => {
        const values = traits.map(get);
        if (values.every((value, index) => value === drawn[index])) return;
        drawn = values;
        draw(...values);
      };
      // Not at once: marimo sets the traits of one message one by one, and tells of each.
      for (const trait of traits) listen(`change:_${trait}`, () => queueMicrotask(redraw));
      redraw();
    },

    close() {
      stopTimers();
      stopCheckingDisk();
      connection?.statusChanged?.disconnect(checkStatus);
      connection?.disposed?.disconnect(lose);
      for (const [event, listener] of listeners) model.off(event, listener);
    },
  };
}
