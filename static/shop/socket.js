// Runs subscriptions over `graphql-transport-ws`. The `graphql-ws` package does this and more.
//
// Every subscription begins with the present state, so after a drop it is enough to subscribe
// again.

/** The shop closes a socket with this code when its session or its token has ended. */
const CREDENTIALS_ENDED = 4403;
const LONGEST_PAUSE_MS = 5000;
const PING_EVERY_MS = 10_000;

/**
 * @typedef {object} Subscription
 * @property {string} query
 * @property {import("./api.js").Variables} variables
 * @property {(field: any) => void} onEvent
 * @property {() => void} onError The subscription starts again by itself, after a pause.
 */

/**
 * How long to wait before trying again. It is random, so that a crowd does not return all at once.
 *
 * @param {number} failures
 */
const pauseMs = (failures) => Math.random() * Math.min(500 * 2 ** failures, LONGEST_PAUSE_MS);

/**
 * Keeps a socket open until `signal` aborts.
 *
 * @param {AbortSignal} signal
 * @param {{ onConnectionChange(isUp: boolean): void, onSignedOut(): void }} listeners
 * @param {string} [orderToken] A guest order's token, to use in place of the cookies.
 * @returns {(subscription: Subscription) => () => void} A function that subscribes, and returns
 *   another that unsubscribes.
 */
export function connect(signal, { onConnectionChange, onSignedOut }, orderToken) {
  /**
   * Maps each subscription to the id that it runs under, or to null while it waits to start.
   *
   * @type {Map<Subscription, string | null>}
   */
  const subscriptions = new Map();
  /** @type {WebSocket} */
  let socket;
  let isUp = false;
  let hasHeardSincePing = false;
  let failures = 0;
  let lastId = 0;
  let pingTimer = 0;

  const send = (/** @type {object} */ message) => isUp && socket.send(JSON.stringify(message));

  /** @param {Subscription} subscription */
  function start(subscription) {
    if (!isUp || subscriptions.get(subscription) !== null) return;
    const id = String(++lastId);
    const { query, variables } = subscription;
    subscriptions.set(subscription, id);
    send({ type: "subscribe", id, payload: { query, variables } });
  }

  /** @param {Subscription} subscription */
  function stop(subscription) {
    const id = subscriptions.get(subscription);
    if (id) send({ type: "complete", id });
    subscriptions.delete(subscription);
  }

  /** @param {{ type: string, id?: string, payload: any }} message */
  function receive({ type, id, payload }) {
    hasHeardSincePing = true;
    const [subscription] = [...subscriptions].find(([, runningAs]) => runningAs === id) ?? [];
    if (type === "connection_ack") {
      isUp = true;
      failures = 0;
      onConnectionChange(true);
      for (const waiting of subscriptions.keys()) start(waiting);
    } else if (type === "ping") {
      send({ type: "pong" });
    } else if (subscription && type === "complete") {
      subscriptions.delete(subscription);
    } else if (subscription && type === "next" && !payload.errors) {
      subscription.onEvent(Object.values(payload.data)[0]);
    } else if (subscription) {
      // The subscription failed, as when it was rate limited. Only it starts again, since the
      // others are still running.
      stop(subscription);
      subscriptions.set(subscription, null);
      subscription.onError();
      setTimeout(start, LONGEST_PAUSE_MS / 2 + pauseMs(2), subscription);
    }
  }

  /** A connection can die without closing, as when a phone leaves a network. A ping finds out. */
  function ping() {
    if (!hasHeardSincePing) return reopen();
    hasHeardSincePing = false;
    send({ type: "ping" });
  }

  function open() {
    if (signal.aborted) return;
    socket = new WebSocket(
      `${location.origin.replace("http", "ws")}/graphql`,
      "graphql-transport-ws",
    );
    const payload = { authorization: orderToken && `Bearer ${orderToken}` };
    socket.onopen = () => socket.send(JSON.stringify({ type: "connection_init", payload }));
    socket.onmessage = ({ data }) => receive(JSON.parse(data));
    socket.onclose = ({ code }) => (code === CREDENTIALS_ENDED ? onSignedOut() : reopen());
    hasHeardSincePing = false;
    pingTimer = setInterval(ping, PING_EVERY_MS);
  }

  function close() {
    isUp = false;
    clearInterval(pingTimer);
    Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
    for (const subscription of subscriptions.keys()) subscriptions.set(subscription, null);
  }

  function reopen() {
    close();
    onConnectionChange(false);
    setTimeout(open, pauseMs(failures++));
  }

  open();
  if (!signal.aborted) signal.addEventListener("abort", close);
  return (subscription) => {
    subscriptions.set(subscription, null);
    start(subscription);
    return () => stop(subscription);
  };
}
