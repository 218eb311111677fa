// Shows the button that checks a draw in this browser, and the verdict.

import { state } from "../../store/state.js";
import { checkDraw } from "../../store/verdicts.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { checksOf } from "./checks.js";

const MARKS = { passed: "✓", failed: "✗", warning: "!", open: "–" };

/** @param {import("../../store/sales.js").Sale} sale */
export function proof(sale) {
  const { shopper } = state;
  const verdict = shopper?.verdicts.get(sale.id);
  return h(
    "div",
    { class: "proof" },
    h("h3", {}, "Don't take our word for it"),
    h("p", { class: "muted" }, "Your browser can make the same draw again, and compare."),
    button("Verify this draw", shopper && (() => checkDraw(shopper, sale))),
    h("div", { role: "status" }, ...(verdict ? report(checksOf(verdict, sale)) : [])),
  );
}

/** @param {import("./checks.js").Check[]} checks */
function report(checks) {
  return [
    h("ul", { class: "checks" }, ...checks.map(line)),
    checks.some(({ outcome }) => outcome === "failed")
      ? h("p", { class: "verdict failed" }, "This draw does not check out.")
      : h("p", { class: "verdict passed" }, "This draw checks out."),
  ];
}

/** @param {import("./checks.js").Check} check */
function line({ outcome, title, detail }) {
  const mark = h("span", { role: "img", "aria-label": outcome }, MARKS[outcome]);
  return h("li", { class: outcome }, mark, h("b", {}, title), " ", h("small", {}, detail));
}
