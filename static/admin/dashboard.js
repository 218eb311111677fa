// Keeps a dashboard page current: it refreshes the page in place, makes countdowns tick, and says
// when the page has gone stale. Every page also works without this script.

import "./forms.js";
import { failureIn, load } from "./load.js";
import { morph } from "./morph.js";

const REFRESH_MS = 2000;
const TIMEOUT_MS = 10_000;

const page = document.getElementById("page");
const staleBanner = document.getElementById("stale");
const pauseButton = document.getElementById("pause");
let isPaused = false;
/** Countdowns follow the server's clock, which is this far ahead of the browser's. */
let clockLeadMs = 0;

/**
 * Shows the banner that says why the page is out of date, or hides it if `reason` is empty.
 *
 * @param {string} reason
 * @param {"bad" | "warn"} [tone] While it is "bad", the style sheet shows nothing in green.
 */
function showStale(reason, tone = "bad") {
  if (!staleBanner) return;
  const text = reason && `${reason} This page is from ${page?.dataset.time}.`;
  if (staleBanner.textContent !== text) staleBanner.textContent = text;
  staleBanner.className = `banner ${tone}`;
  staleBanner.hidden = !reason;
  if (reason && tone === "bad") document.title = `(!) ${reason} · Rushcart`;
}

async function refresh() {
  const { response, content } = await load(location.href, TIMEOUT_MS);
  // Only the failure page has no #page.
  const isBackFromOutage = !page && response.status !== 503;
  // A redirect means that the session has ended. An open form stays, with all that was typed, and
  // tells the admin when they send it.
  if (response.redirected && document.querySelector("dialog[open]")) return;
  if (response.redirected || isBackFromOutage) return location.assign(location.href.split("#")[0]);
  if (isPaused) return;
  if (!response.ok) return showStale(failureIn(content));
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = content.getElementById(part.id);
    if (fresh) morph(part, fresh);
  }
  document.title = content.title;
  showStale("");
  readClock();
}

async function keepRefreshing() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, Number(page?.dataset.live) || REFRESH_MS));
    if (isPaused || document.hidden) continue;
    await refresh().catch(() => showStale("Rushcart cannot be reached."));
  }
}

function readClock() {
  clockLeadMs = Number(page?.dataset.now) - Date.now();
}

function updateCountdowns() {
  for (const time of document.querySelectorAll("time")) {
    if (!time.matches(".countdown")) continue;
    const leftMs = Date.parse(time.dateTime) - Date.now() - clockLeadMs;
    const text = formatCountdown(Math.max(0, Math.ceil(leftMs / 1000)));
    if (time.textContent !== text) time.textContent = text;
  }
}

/**
 * Writes the time left in the format that the server renders it in.
 *
 * @param {number} secondsLeft
 */
function formatCountdown(secondsLeft) {
  const twoDigits = (/** @type {number} */ number) => String(number).padStart(2, "0");
  const hours = Math.floor(secondsLeft / 3600);
  const minutes = Math.floor(secondsLeft / 60) % 60;
  const seconds = secondsLeft % 60;
  if (hours === 0) return `${minutes}:${twoDigits(seconds)}`;
  if (hours < 24) return `${hours}:${twoDigits(minutes)}:${twoDigits(seconds)}`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

if (page?.hasAttribute("data-live") && pauseButton) {
  pauseButton.hidden = false;
  pauseButton.addEventListener("click", () => {
    isPaused = !isPaused;
    pauseButton.textContent = isPaused ? "Resume updates" : "Pause updates";
    showStale(isPaused ? "Updates are paused." : "", "warn");
  });
  readClock();
  setInterval(updateCountdowns, 250);
}
if (document.querySelector("#page[data-live], [data-outage]")) keepRefreshing();
