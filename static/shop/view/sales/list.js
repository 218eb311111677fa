// Lists the seckills on offer: one draw at a time, and under it the first-come sales.

import { chooseDraw } from "../../store/draws.js";
import { saleById } from "../../store/sales.js";
import { state } from "../../store/state.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { timeOfDay } from "../format.js";
import { drawCard } from "./draw.js";
import { firstComeCard } from "./first-come.js";

export function draws() {
  const tabs = (state.sales ?? []).filter(({ draw }) => draw).map(tab);
  const chosen = saleById(state.chosenDraw);
  return [h("div", { class: "tabs" }, ...tabs), chosen?.draw && drawCard(chosen, chosen.draw)];
}

export const firstComeSales = () =>
  (state.sales ?? []).filter(({ draw }) => !draw).map(firstComeCard);

/** @param {import("../../store/sales.js").Sale} sale */
function tab(sale) {
  const label = `${sale.draw?.seed ? "Drawn" : "Draw"} at ${timeOfDay(sale.startsAt)}`;
  const props = { key: sale.id, "aria-pressed": String(sale.id === state.chosenDraw) };
  return button(label, () => chooseDraw(sale), props);
}
