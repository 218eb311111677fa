// Lists the seckills on offer: one draw at a time, and under it the first-come sales.

import { chooseDraw } from "../../store/draws.js";
import { saleById } from "../../store/sales.js";
import { state } from "../../store/state.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { timeOfDay } from "../format.js";
import { drawCard } from "./draw.js";
import { firstComeCard } from "./first-come.js";
import { nameOf } from "./offer.js";

/** @typedef {import("../../store/sales.js").Sale} Sale */

export function draws() {
  const sales = (state.sales ?? []).filter(({ draw }) => draw);
  const tabs = sales.map((sale) => tab(sale, labelOf(sale, sales)));
  const chosen = saleById(state.chosenDraw);
  return [h("div", { class: "tabs" }, ...tabs), chosen?.draw && drawCard(chosen, chosen.draw)];
}

export const firstComeSales = () =>
  (state.sales ?? []).filter(({ draw }) => !draw).map(firstComeCard);

/** Names a draw by its time, and by as much more as tells it from the others. @param {Sale} sale @param {Sale[]} all */
function labelOf(sale, all) {
  const time = timeOfDay(sale.startsAt);
  const label = `${sale.draw?.drawnAt ? "Drawn" : "Draw"} at ${time}`;
  const atThatTime = all.filter(({ startsAt }) => timeOfDay(startsAt) === time);
  if (atThatTime.length === 1) return label;
  const namesakes = atThatTime.filter((other) => nameOf(other) === nameOf(sale));
  const number = namesakes.length > 1 ? ` (${namesakes.indexOf(sale) + 1})` : "";
  return `${label}: ${nameOf(sale)}${number}`;
}

/** @param {Sale} sale @param {string} label */
function tab(sale, label) {
  const props = { key: sale.id, "aria-pressed": String(sale.id === state.chosenDraw) };
  return button(label, () => chooseDraw(sale), props);
}
