// Keeps track of who is shopping. The shop sets the cookies, and the page never holds a session's
// token.
//
// A socket keeps the credentials that opened it. So when the cookies come to name somebody else,
// the page drops all that it knew of the last shopper, with their requests and subscriptions, and
// begins anew.

import { call, hasCode, request, sleep, USER_ERRORS } from "../api.js";
import { healthReporter, openSocket, poll } from "./live.js";
import { changed, state } from "./state.js";
import { pendingMerge } from "./storage.js";

/**
 * @typedef {import("./state.js").Shopper} Shopper
 * @typedef {{ email: string, password: string }} Login
 */

const RETRY_AFTER_MS = 2000;

const otherTabs = new BroadcastChannel("rushcart");
otherTabs.onmessage = resetSession;

/** Aborting this ends every request, poll and socket of the present shopper. */
let sessionEnd = new AbortController();
/** @type {(shopper: Shopper) => void} */
let onNewShopper = () => {};

/** @param {typeof onNewShopper} listener */
export function onEachShopper(listener) {
  onNewShopper = listener;
  resetSession();
}

export async function resetSession() {
  sessionEnd.abort();
  sessionEnd = new AbortController();
  const { signal } = sessionEnd;
  state.shopper = null;
  changed();

  const viewer = await identify(signal);
  signal.throwIfAborted();
  state.shopper = {
    viewer,
    signal,
    watch: openSocket(signal, resetSession),
    cart: null,
    cartEdits: [],
    merges: { offer: null, leftOut: new Set(), isPending: false, undoable: [] },
    orders: new Map(),
    guestOrders: new Map(),
    olderOrders: { hasNextPage: Boolean(viewer), endCursor: null },
    tickets: new Map(),
    pastSales: null,
    verdicts: new Map(),
  };
  onNewShopper(state.shopper);
  changed();
  // Any page of this site can change the cookies, as GraphiQL does.
  poll("connection", signal, async () => {
    if ((await readViewer(signal))?.id !== viewer?.id) resetSession();
  });
}

/** Asks who is shopping until the shop answers. @param {AbortSignal} signal */
async function identify(signal) {
  const report = healthReporter("connection", signal);
  for (;;) {
    try {
      const viewer = await readViewer(signal);
      // A guest needs a token before the socket opens, or it would have no cart to follow. With
      // Redis down they cannot get one, but they can still look around.
      const create = "mutation { cartCreate { cart { id } } }";
      if (!viewer) await request(create, {}, { signal }).catch(() => {});
      report(true);
      return viewer;
    } catch {
      signal.throwIfAborted();
      report(false);
      await sleep(RETRY_AFTER_MS);
    }
  }
}

/**
 * Asks who the cookies name, and measures the skew of this computer's clock on the way.
 *
 * @param {AbortSignal} signal
 * @returns {Promise<Shopper["viewer"]>}
 */
async function readViewer(signal) {
  const sentAt = Date.now();
  const { viewer, serverTime } = await request(
    "{ viewer { id email } serverTime }",
    {},
    { signal },
  );
  // The shop read its clock between the sending and now. A skew that fits this stays as it is, so
  // a slow answer does not make the countdowns jump.
  const leastSkewMs = Date.parse(serverTime) - Date.now();
  const mostSkewMs = Date.parse(serverTime) - sentAt;
  state.clockSkewMs = Math.min(Math.max(state.clockSkewMs, leastSkewMs), mostSkewMs);
  return viewer;
}

/** @param {Login} login */
export const signIn = (login) => authenticate("signIn", login);

/**
 * The email may have been taken by an earlier try of this very shopper's, whose answer was lost. The
 * password tells, since it then signs in.
 *
 * @param {Login} login
 */
export async function signUp(login) {
  try {
    await authenticate("signUp", login);
  } catch (refusal) {
    if (!hasCode(refusal, "EMAIL_TAKEN")) throw refusal;
    await signIn(login).catch((error) => {
      throw hasCode(error, "INVALID_CREDENTIALS") ? refusal : error;
    });
  }
}

/** @param {"signIn" | "signUp"} mutation @param {Login} login */
async function authenticate(mutation, login) {
  const { cartMerge } = await call(
    `mutation($email: String!, $password: String!) {
      ${mutation}(email: $email, password: $password) { cartMerge { id status } ${USER_ERRORS} }
    }`,
    login,
  );
  pendingMerge.note(cartMerge);
  cookiesChanged();
}

export async function signOut() {
  await call(`mutation { signOut { ${USER_ERRORS} } }`);
  cookiesChanged();
}

function cookiesChanged() {
  otherTabs.postMessage("session");
  resetSession();
}
