// @ts-check
// Files change behind an Inspector's back. Asking on a timer would keep the kernel flickering busy.

/**
 * Call `listener` whenever the reader comes back to `root`, and in Jupyter when a cell has run.
 * Returns the function that stops it.
 * @param {HTMLElement} root @param {any} connection Jupyter's, to the kernel @param {() => void} listener
 */
export function onReturn(root, connection, listener) {
  root.addEventListener("pointerenter", listener);
  root.addEventListener("focusin", ({ relatedTarget }) => root.contains(/** @type {Node} */ (relatedTarget)) || listener());
  addEventListener("focus", listener);
  /** @param {unknown} _ @param {any} message */
  const hear = (_, { content, parent_header }) => content.execution_state === "idle" && parent_header.msg_type === "execute_request" && listener();
  connection?.iopubMessage?.connect(hear);
  return () => {
    removeEventListener("focus", listener);
    connection?.iopubMessage?.disconnect(hear);
  };
}
