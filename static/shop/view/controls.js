// The buttons, pictures and dialogs that the other views are made of.

import { byId, h, render } from "./dom.js";

/** @typedef {import("./dom.js").Props} Props */

const NO_PICTURE = "/static/shop/pictures.svg#BOX";

/**
 * Runs the action, unless the element is still busy with an earlier one.
 *
 * @param {Element} element
 * @param {() => unknown} action
 */
async function unlessBusy(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = null;
  }
}

/**
 * A button that ignores clicks until its action is over. With no action, it is disabled.
 *
 * @param {string} label
 * @param {(() => unknown) | null | undefined | false} action
 * @param {Props} [props] If the label changes over time, give a `key`, which keeps the element.
 */
export function button(label, action, props) {
  const onclick = (/** @type {Event} */ { currentTarget }) =>
    action && unlessBusy(/** @type {Element} */ (currentTarget), action);
  return h("button", { type: "button", key: label, disabled: !action, onclick, ...props }, label);
}

/** A button on which every click counts, however quick. @type {typeof button} */
export const repeatingButton = (label, action, props) =>
  button(label, action, { "data-repeats": true, onclick: action || null, ...props });

/** A product's picture, on a tint of its own. @param {string | null | undefined} imageUrl */
export function picture(imageUrl) {
  const src = imageUrl ?? NO_PICTURE;
  const hue = [...src].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return h("img", { class: "picture", src, alt: "", style: `--hue: ${hue}` });
}

/** @param {string} id */
export const closeDialog = (id) => /** @type {HTMLDialogElement} */ (byId(id)).close();

export function closeAllDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * Asks before an action that cannot be taken back.
 *
 * @param {object} question
 * @param {string} question.title
 * @param {string} question.subject What the action is done to.
 * @param {string} question.outcome What follows from it.
 * @param {string} question.yes The label of the button that does it.
 * @param {() => unknown} action
 */
export function askFirst({ title, subject, outcome, yes }, action) {
  render(byId("question-title"), title);
  render(byId("question-subject"), subject);
  render(byId("question-outcome"), outcome);
  render(byId("question-yes"), yes);
  openDialog("question", action);
}

/**
 * Opens one of the page's dialogs. It closes if `submit` succeeds, and otherwise shows the error.
 *
 * @param {string} id
 * @param {(choice: string, fields: Record<string, any>) => unknown} submit `choice` is the value of
 *   the button that was pressed.
 */
export function openDialog(id, submit) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
  const problem = byId(`${id}-problem`);

  /** @param {string} choice */
  async function send(choice) {
    render(problem);
    try {
      await submit(choice, Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      if (!dialog.open) throw error;
      render(problem, /** @type {Error} */ (error).message);
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const choice = /** @type {HTMLButtonElement} */ (event.submitter).value;
    if (choice === "cancel") dialog.close();
    else unlessBusy(form, () => send(choice));
  };
  // The next person at this computer must not find the password.
  dialog.onclose = () => {
    form.reset();
    render(problem);
  };
  dialog.showModal();
}
