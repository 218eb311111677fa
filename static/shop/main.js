// The demo shop, which is also a reference client: it uses only the public API. Its one library
// checks a beacon's signatures, and is loaded when somebody verifies a draw.
//
// store/ keeps what the shop has said in one object, `state`, and has the actions that change it.
// view/ turns that object into the page, and never asks the shop itself. So no two parts of the
// page can disagree, and a change looks the same from whichever tab or device it came.

import { followCart } from "./store/cart.js";
import { followCatalog } from "./store/catalog.js";
import { followLostCheckouts } from "./store/checkout.js";
import { followGuestOrders } from "./store/guest-orders.js";
import { followMerges } from "./store/merges.js";
import { followOrders } from "./store/orders.js";
import { followPastSales } from "./store/past-sales.js";
import { followSales } from "./store/sales.js";
import { onEachShopper } from "./store/session.js";
import { onChange, showToast } from "./store/state.js";
import { absorbDoubleClicks } from "./view/double-click.js";
import { keepingFocus } from "./view/focus.js";
import { drawPage } from "./view/page.js";

const TICK_MS = 250;

// An action that fails, or is refused, throws. This is where the shopper hears of it.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") showToast(event.reason.message);
});

absorbDoubleClicks();
const draw = keepingFocus(drawPage);
onChange(draw);
// Countdowns move with no change to the state.
setInterval(() => document.hidden || draw(), TICK_MS);

onEachShopper((shopper) => {
  followCart(shopper);
  followCatalog(shopper);
  followMerges(shopper);
  followOrders(shopper);
  followGuestOrders(shopper);
  followLostCheckouts(shopper);
  followSales(shopper);
  followPastSales(shopper);
});
