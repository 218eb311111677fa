// The card of a draw. It shows three steps: the seed is sealed, shoppers enter, the seed is
// revealed.

import { secondsUntil } from "../../store/state.js";
import { heldTicket } from "../../store/tickets.js";
import { h } from "../dom.js";
import { clock } from "../format.js";
import { board } from "./board.js";
import { offer } from "./offer.js";
import { picker } from "./picker.js";
import { proof } from "./proof.js";
import { ticketControls } from "./ticket.js";

/**
 * @typedef {import("../../store/sales.js").Sale} Sale
 * @typedef {import("../../store/sales.js").Draw} Draw
 */

const MAX_DOTS = 120;

/** @param {Sale} sale @param {Draw} draw */
export function drawCard(sale, draw) {
  return h(
    "article",
    { key: sale.id, class: "card draw" },
    h("div", { class: "sale" }, offer(sale), picker(sale), ticketControls(sale)),
    h("ol", { class: "steps" }, ...steps(sale, draw)),
    draw.seed && h("div", { class: "result" }, board(sale, draw), proof(sale)),
  );
}

/** @param {Sale} sale @param {Draw} draw */
function steps(sale, { commitment, entryCount, seed }) {
  const secondsLeft = secondsUntil(sale.startsAt);
  const isComing = !seed && sale.stock.state !== "ENDED" && secondsLeft > 0;
  const entries = `${entryCount.toLocaleString()} ${entryCount === 1 ? "entry" : "entries"}`;
  return [
    step(
      "done",
      "The seed is sealed",
      h("p", { class: "muted" }, "This is its fingerprint, so the shop cannot swap it later."),
      h("code", {}, commitment),
    ),
    step(
      isComing ? "now" : "done",
      `${entries}, early or late alike`,
      dots(entryCount, Boolean(heldTicket(sale)?.entryId)),
    ),
    step(
      seed && "done",
      seed ? "The seed is revealed" : "The seed picks the winners",
      h("p", { class: "muted" }, outlook(sale, secondsLeft)),
      isComing && h("p", { class: "countdown", role: "timer" }, clock(secondsLeft)),
      seed && h("code", {}, seed),
    ),
  ];
}

/** @param {string | null} stage @param {string} title @param {import("../dom.js").Child[]} body */
const step = (stage, title, ...body) => h("li", { class: stage }, h("h3", {}, title), ...body);

/** @param {Sale} sale @param {number} secondsLeft */
function outlook({ draw, stock }, secondsLeft) {
  if (draw?.seed) return "Anybody can now work out the result from it.";
  if (stock.state === "ENDED") return "The sale was called off, so there is no draw.";
  if (secondsLeft > 0) return "Entries close, and are drawn, in";
  return stock.state === "PAUSED" ? "The draw is made once the sale is resumed." : "Drawing…";
}

/**
 * Shows a dot for each entry, and marks the first if the shopper has one.
 *
 * @param {number} count
 * @param {boolean} hasOwn
 */
function dots(count, hasOwn) {
  const all = Array.from({ length: Math.min(count, MAX_DOTS) }, (_, index) =>
    h("i", { class: hasOwn && index === 0 && "own" }),
  );
  return h("div", { class: "dots", "aria-hidden": "true" }, ...all);
}
