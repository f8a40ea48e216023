// One view's connection to the kernel: questions with answers, and the traits that the kernel syncs.

const SLOW_ANSWER_MS = 2000;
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
  const overdue = new Set();
  const listeners = [];
  let asked = 0;

  function listen(event, listener) {
    model.on(event, listener);
    listeners.push([event, listener]);
  }

  listen("msg:custom", (message, buffers) => unanswered.get(message.id)?.(message, buffers));

  // JupyterLab tells a widget nothing of a restart or a shutdown, so the kernel's own signals are heard too.
  const connection = model.widget_manager?.kernel;
  let isLost = false;
  function lose() {
    isLost = true;
    for (const answer of [...unanswered.values()]) answer({ refusal: { text: LOST } });
    onLost();
  }
  const checkConnection = () => el.closest(".jupyter-widgets-disconnected") && lose();
  listen("comm_live_update", checkConnection);
  const checkStatus = (_, status) => ENDS.includes(status) && lose();
  connection?.statusChanged?.connect(checkStatus);
  connection?.disposed?.connect(lose);
  queueMicrotask(checkConnection);

  const get = (trait) => model.get(`_${trait}`);

  function ask(request, options = {}, buffers = []) {
    if (isLost) return Promise.reject(new Refusal(LOST));
    const id = `${view}-${asked++}`;
    const timer = setTimeout(() => onWaiting(overdue.add(id).size > 0), SLOW_ANSWER_MS);
    return new Promise((resolve, reject) => {
      unanswered.set(id, ({ answer, refusal }, [bytes] = []) => {
        clearTimeout(timer);
        unanswered.delete(id);
        if (overdue.delete(id)) onWaiting(overdue.size > 0);
        if (refusal) reject(new Refusal(refusal.text, refusal));
        else resolve(bytes ?? answer);
      });
      model.send({ id, request, options }, undefined, buffers);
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
      for (const trait of traits) listen(`change:_${trait}`, redraw);
      redraw();
    },

    close() {
      connection?.statusChanged?.disconnect(checkStatus);
      connection?.disposed?.disconnect(lose);
      for (const [event, listener] of listeners) model.off(event, listener);
    },
  };
}
