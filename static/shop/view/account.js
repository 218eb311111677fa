// Draws who is signed in, with the button that signs in or out.

import { signIn, signOut, signUp } from "../store/session.js";
import { button, openDialog } from "./controls.js";
import { h } from "./dom.js";

export const askToSignIn = () =>
  openDialog("sign-in", (choice, { email, password }) =>
    choice === "signUp" ? signUp({ email, password }) : signIn({ email, password }),
  );

/** @param {import("../store/state.js").Shopper} shopper */
export function account({ viewer }) {
  if (!viewer) return [button("Sign in", askToSignIn)];
  return [h("span", { class: "muted" }, viewer.email), button("Sign out", signOut)];
}
