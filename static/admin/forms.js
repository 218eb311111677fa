// Opens forms above their page, and sends them without leaving it. So a mistake, an outage or a
// lost answer leaves the admin where they were, with all that they typed.

import { failureIn, load } from "./load.js";

const OPEN_TIMEOUT_MS = 15_000;
/** An import can take a while. Giving up is safe, as a form that is sent again acts only once. */
const SEND_TIMEOUT_MS = 120_000;
const SEND_AGAIN = "Send this same form again: it acts only once.";
/** A form cannot be sent once its session has ended, and a new form would act a second time. */
const LOOK_FIRST = "Look in the audit log before you repeat it.";

/** The forms that were sent without our learning whether they acted. @type {WeakSet<Element>} */
const formsInDoubt = new WeakSet();

/**
 * Says what went wrong: inside `source` if that is a dialog, or else at the top of the page.
 *
 * @param {Element} source
 * @param {string} text
 */
function showProblem(source, text) {
  const banner = document.createElement("p");
  Object.assign(banner, { className: "banner bad problems", role: "alert", textContent: text });
  if (source.matches(".dialog") && source.isConnected) {
    source.querySelector(".problems")?.remove();
    source.querySelector(".buttons")?.before(banner);
  } else {
    document.getElementById("notice")?.remove();
    banner.id = "notice";
    document.getElementById("page")?.before(banner);
  }
  banner.scrollIntoView({ block: "center" });
}

/**
 * Runs `work` unless `source` is busy with an earlier click. If the work leaves the page, `source`
 * stays busy until the next page has loaded.
 *
 * @param {Element} source
 * @param {() => Promise<string | void>} work Resolves to the address to go on to, if any.
 * @param {string} messageIfLost What to tell the admin if `work` throws.
 */
async function whileBusy(source, work, messageIfLost) {
  if (source.ariaBusy) return;
  source.ariaBusy = "true";
  const nextUrl = await work().catch(() => showProblem(source, messageIfLost));
  if (!nextUrl) return source.removeAttribute("aria-busy");
  // `source` must not stay busy for ever: the admin may stop the next page from loading, or come
  // back to this one.
  setTimeout(() => source.removeAttribute("aria-busy"), OPEN_TIMEOUT_MS);
  location.assign(nextUrl);
}

/**
 * Loads the form that `link` leads to, and shows it above the page.
 *
 * @param {HTMLAnchorElement} link
 */
async function openDialog(link) {
  const { response, content } = await load(link.href, OPEN_TIMEOUT_MS);
  if (response.redirected) return link.href;
  const form = content.querySelector("form.dialog");
  if (!form) return showProblem(link, failureIn(content));
  document.querySelector("dialog")?.remove();
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-labelledby", "dialog-title");
  dialog.append(form);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
}

/**
 * Sends a form. If it acted, this returns the address to go on to. Otherwise it shows what the
 * server answered, which is usually the same form with its mistakes marked.
 *
 * @param {HTMLFormElement} form
 */
async function send(form) {
  const data = new FormData(form);
  const pairs = [...data].map(([name, value]) => [name, String(value)]);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(pairs);
  const wasInDoubt = formsInDoubt.has(form);
  formsInDoubt.add(form);
  const { response, content } = await load(form.action, SEND_TIMEOUT_MS, { method: "POST", body });
  if (response.redirected) return response.url;
  const answer = content.querySelector(".dialog");
  if (!answer) {
    // Anything but our own failure page, such as a proxy's 504, leaves the outcome unknown.
    if (!content.querySelector("#not-done")) throw new Error(`answered ${response.status}`);
    if (!wasInDoubt) formsInDoubt.delete(form);
    const advice = response.status === 403 ? LOOK_FIRST : SEND_AGAIN;
    const doubt = wasInDoubt ? ` An earlier try may have been. ${advice}` : "";
    return showProblem(form, failureIn(content) + doubt);
  }
  if (response.status === 503) formsInDoubt.add(answer);
  // The admin may have closed the dialog while it waited.
  const dialog = form.closest("dialog");
  form.replaceWith(answer);
  if (dialog && !dialog.isConnected) document.body.appendChild(dialog).showModal();
  const target = ["[aria-invalid]", ".banner", ".primary"]
    .map((selector) => answer.querySelector(selector))
    .find((found) => found instanceof HTMLElement);
  target?.focus();
  target?.scrollIntoView({ block: "center" });
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const dialog = link.closest("dialog");
  if (link.matches("[data-dialog]")) {
    event.preventDefault();
    whileBusy(link, () => openDialog(link), "Rushcart cannot be reached.");
  } else if (dialog && link.matches("[data-close]")) {
    event.preventDefault();
    dialog.close();
  }
});

// The second click of a double click must not confirm a dialog or a warning that the first one
// brought up, nor press the Resume that has taken the place of Pause.
document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("[method=post] button");
  if (button && event.detail > 1) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  // A dialog that offers a choice of files stays open for the next one.
  if (form.matches("[data-download]:not(:has(select))")) form.closest("dialog")?.close();
  // A browser saves a file, and offers to keep a password, only for a form that it sent itself.
  if ("download" in form.dataset || !document.getElementById("page")) return;
  event.preventDefault();
  const messageIfLost =
    "No answer came, so this may or may not have been done. It is safe to try again.";
  whileBusy(form, () => send(form), messageIfLost);
});

document.addEventListener("input", ({ target }) => {
  // The server hangs up on a file that is far too big, and the browser would show no reason.
  if (target instanceof HTMLInputElement && target.files) {
    const { maxMib, tooBig = "" } = target.dataset;
    target.setCustomValidity(target.files[0]?.size > Number(maxMib) * 2 ** 20 ? tooBig : "");
    target.reportValidity();
  }
  // The Import button imports what the preview shows, so it is disabled until that is updated.
  if (target instanceof Element && target.closest("#reading")) {
    document.querySelector("#import button")?.setAttribute("disabled", "");
  }
});
