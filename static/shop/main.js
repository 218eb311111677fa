// The demo shop, which is also a reference client: it uses only the public API. Its one library
// checks a beacon's signatures, and is loaded when somebody verifies a draw.
//
// store/ keeps what the shop has said in one object, `state`, and has the actions that change it.
// view/ turns that object into the page, and never asks the shop itself. So no two parts of the
// page can disagree, and a change looks the same from whichever tab or device it came.

import { followCart } from "./store/cart.js";
import { followCatalog } from "./store/catalog.js";
import { followMerges } from "./store/merges.js";
import { followOrders } from "./store/orders.js";
import { followSales } from "./store/sales.js";
import { onEachShopper } from "./store/session.js";
import { onChange, showToast } from "./store/state.js";
import { absorbDoubleClicks } from "./view/double-click.js";
import { drawPage } from "./view/page.js";

const TICK_MS = 250;

// An action that fails, or is refused, throws. This is where the shopper hears of it.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") showToast(event.reason.message);
});

absorbDoubleClicks();
onChange(drawPage);
// Countdowns move with no change to the state.
setInterval(() => document.hidden || drawPage(), TICK_MS);

onEachShopper((shopper) => {
  for (const follow of [followCart, followCatalog, followMerges, followOrders, followSales]) {
    follow(shopper);
  }
});
