// @ts-check
// JupyterLab's keys, while the focus is in the Inspector.

/** @param {HTMLElement} root */
export function routeShortcuts(root) {
  // JupyterLab takes keys as commands, so that "d d" deletes the cell, unless the focused element itself says no.
  root.addEventListener("focusin", ({ target }) => /** @type {Element} */ (target).setAttribute("data-lm-suppress-shortcuts", "true"));
  // That silences Ctrl+S too. Pressed on the page itself, a key reaches the application's commands and no cell's.
  root.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
    if (!document.body.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
  });
}
