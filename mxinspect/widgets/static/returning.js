// @ts-check
// Files change behind an Inspector's back. Asking on a timer would keep the kernel flickering busy.

const BETWEEN_CELLS_MS = 300;

/**
 * Call `listener` whenever the reader comes back to `root`, and in Jupyter when cells have finished running.
 * Returns the function that stops it.
 * @param {HTMLElement} root @param {any} connection Jupyter's, to the kernel @param {() => void} listener
 */
export function onReturn(root, connection, listener) {
  root.addEventListener("pointerenter", listener);
  root.addEventListener("focusin", ({ relatedTarget }) => root.contains(/** @type {Node} */ (relatedTarget)) || listener());
  addEventListener("focus", listener);
  /** @type {number | undefined} */ let afterCells;
  /** @param {unknown} _ @param {any} message */
  function hear(_, { content, parent_header }) {
    if (parent_header.msg_type !== "execute_request" || !content.execution_state) return;
    clearTimeout(afterCells);
    if (content.execution_state === "idle") afterCells = setTimeout(listener, BETWEEN_CELLS_MS);
  }
  connection?.iopubMessage?.connect(hear);
  return () => {
    clearTimeout(afterCells);
    removeEventListener("focus", listener);
    connection?.iopubMessage?.disconnect(hear);
  };
}
