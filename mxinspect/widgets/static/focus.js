// @ts-check
// Keeps the keyboard's place when the focused element is redrawn, hidden or disabled.

/** @param {Element} element */
const isInSight = (element) => element.isConnected && element.getClientRects().length > 0;
/** What stays the same when an element is redrawn. @param {Element} element */
const identityOf = (element) => `${element.tagName} ${element.getAttribute("data-index") ?? element.ariaLabel ?? element.textContent}`;

/** The document, or the shadow root in which marimo draws a widget. @param {Node} node */
export const scopeOf = (node) => /** @type {Document | ShadowRoot} */ (node.getRootNode());

/** The focused element, if it is inside `element`. @param {Element} element */
export function focusedIn(element) {
  const focused = scopeOf(element).activeElement;
  return element.contains(focused) ? focused : null;
}

/** Returns the function that stops it. @param {HTMLElement} root */
export function keepFocus(root) {
  /** The element that was last focused, then its ancestors up to `root`. @type {HTMLElement[]} */
  let trail = [];

  /** @param {Event} event */
  function remember(event) {
    const path = /** @type {HTMLElement[]} */ (event.composedPath());
    trail = event.type === "focusin" ? path.slice(0, path.indexOf(root) + 1) : [];
  }

  function restore() {
    const [last] = trail;
    const isDropped = document.activeElement === document.body || (last && focusedIn(root) === last && !isInSight(last));
    if (!last || !isDropped) return;
    if (isInSight(last) && last.matches(":disabled") && root.ariaBusy === "true") return; // it is enabled again after the task
    const home = trail.slice(1).find(isInSight);
    if (!home) return;
    const candidates = [last, .../** @type {NodeListOf<HTMLElement>} */ (home.querySelectorAll(last.localName))];
    const successor = candidates.find((each) => identityOf(each) === identityOf(last) && !each.matches(":disabled") && isInSight(each));
    // Not a neighbouring button, which a second Enter would press. From a container, Tab goes on into it.
    if (!successor && !home.hasAttribute("tabindex")) home.tabIndex = -1;
    (successor ?? home).focus({ preventScroll: true });
  }

  const observer = new MutationObserver(() => trail.length && requestAnimationFrame(restore));
  observer.observe(root, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled", "aria-busy"] });
  const events = ["focusin", "pointerdown"];
  for (const type of events) document.addEventListener(type, remember, true);
  root.addEventListener("focusin", remember); // a move within a shadow root never reaches the document
  return () => {
    observer.disconnect();
    for (const type of events) document.removeEventListener(type, remember, true);
  };
}
