// Keeps the second click of a double click from pressing something that has just moved under the
// pointer. For example, Pay takes the place of Check out, and a removed line gives way to the next.

const DOUBLE_CLICK_MS = 500;

export function absorbDoubleClicks() {
  /** The button that the last click pressed. @type {Element | null} */
  let pressed = null;
  let timer = 0;

  /** @param {MouseEvent} event */
  function onClick(event) {
    // A `detail` of 0 means that the keyboard made the click, which is then no double click.
    if (event.detail === 0) return;
    const button = /** @type {Element} */ (event.target).closest("button");
    const countsEveryClick = button?.hasAttribute("data-repeats");
    if (event.detail > 1 && pressed && !(countsEveryClick && button === pressed)) {
      event.preventDefault();
      return event.stopPropagation();
    }
    pressed = button;
    if (button && !countsEveryClick) cover(event);
  }

  /**
   * Not every browser counts taps in `detail`, so base.css also covers the spot for a moment.
   *
   * @param {MouseEvent} event
   */
  function cover({ clientX, clientY }) {
    const { style, classList } = document.documentElement;
    style.setProperty("--clicked-x", `${clientX}px`);
    style.setProperty("--clicked-y", `${clientY}px`);
    classList.add("just-clicked");
    clearTimeout(timer);
    timer = setTimeout(() => classList.remove("just-clicked"), DOUBLE_CLICK_MS);
  }

  addEventListener("click", onClick, { capture: true });
}
