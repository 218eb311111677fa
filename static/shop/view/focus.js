// Keeps a keyboard's place on the page. When the focused control goes, as Remove does with its
// line, a browser drops the focus to the page, and a screen reader starts again from the top.

/** The parts of the page that can take the focus from a control inside them. */
const PARTS = "li, article, details, section, header, main";

/** The last focused element outside any dialog, and then the parts around it. @type {HTMLElement[]} */
let trail = [];

/** @param {Element} element */
const canHoldFocus = (element) =>
  element.checkVisibility() && !element.matches(":disabled, :empty:not(input)");

/** @param {FocusEvent} event */
function remember({ target }) {
  if (!(target instanceof HTMLElement) || target.closest("dialog")) return;
  trail = [target];
  for (let outer = target.parentElement; outer; outer = outer.parentElement) {
    if (outer.matches(PARTS)) trail.push(outer);
  }
}

function recover() {
  const focused = document.activeElement;
  if (focused && focused !== document.body && canHoldFocus(focused)) return;
  const nearest = trail.find(canHoldFocus);
  if (nearest?.matches(PARTS)) nearest.tabIndex = -1;
  nearest?.focus({ preventScroll: true });
}

/**
 * Returns a function that draws, and moves a focus that this has dropped to the nearest thing left.
 *
 * @param {() => void} draw
 */
export function keepingFocus(draw) {
  addEventListener("focusin", remember);
  // A dialog gives the focus back to the button that opened it, which may be gone by then.
  addEventListener("close", recover, { capture: true });
  return () => {
    const hadFocus = document.activeElement !== document.body;
    draw();
    if (hadFocus) recover();
  };
}
