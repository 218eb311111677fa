// Lets the example tabs run as they are. A variable that the Variables pane leaves out is made up,
// or looked up in the shop. Nothing is remembered, so a reload or a sign-in elsewhere does no harm.

/**
 * @typedef {{ query: string, variables?: Record<string, unknown> }} Request
 * @typedef {(query: string) => Promise<any>} Read Resolves to the `nodes` of a query's one field.
 */

const ORDERS = "{ orders { nodes { id status } } }";
const SALES = `{ seckills(first: 100, states: [SCHEDULED, LIVE]) {
  nodes { id passRequired items { sku } stock { state } draw { seed } }
} }`;
const TICKETS = "{ seckills(first: 100) { nodes { id draw { seed } myTicket { id } } } }";

const randomText = () => Math.random().toString(36).slice(2, 10);

/** @param {Read} read @param {(sale: any) => boolean} fits */
const openSaleId = async (read, fits) =>
  (await read(SALES)).find((/** @type {any} */ sale) => !sale.passRequired && fits(sale))?.id;

/** @param {Read} read @param {(sale: any) => boolean} fits */
const saleWithTicket = async (read, fits) =>
  (await read(TICKETS)).find((/** @type {any} */ sale) => sale.myTicket && fits(sale));

/** @param {any} sale */
const isLiveFirstCome = (sale) => !sale.draw && sale.stock.state === "LIVE";

/** @param {Read} read */
const openDrawId = (read) => openSaleId(read, ({ draw }) => draw && !draw.seed);

/**
 * Each variable has a way to find its value, and advice for when there is none to find.
 *
 * @type {Record<string, { find: (read: Read) => unknown, advice?: string }>}
 */
const VARIABLES = {
  newEmail: { find: () => `shopper-${randomText()}@example.com` },
  newKey: { find: randomText },
  orderId: {
    find: async (read) => (await read(ORDERS))[0]?.id,
    advice: "You have no order yet. Run the tabs from Add to Checkout first.",
  },
  seckillId: {
    find: (read) => openSaleId(read, (sale) => isLiveFirstCome(sale) && sale.items.length === 1),
    advice: "No sale of a single item is live.",
  },
  ticketId: {
    find: async (read) => (await saleWithTicket(read, ({ draw }) => !draw))?.myTicket.id,
    advice: "You have no ticket yet. Run the tabs SignUp and Buy first.",
  },
  dropId: {
    find: (read) => openSaleId(read, (sale) => isLiveFirstCome(sale) && sale.items.length > 1),
    advice: "No sale of several items is live.",
  },
  drawId: { find: openDrawId, advice: "No draw is taking entries just now." },
  enteredDrawId: {
    find: async (read) => (await saleWithTicket(read, ({ draw }) => draw))?.id ?? openDrawId(read),
    advice: "You have entered no draw, and none is taking entries just now.",
  },
};

/**
 * @param {Request} request
 * @param {Read} read
 * @returns {Promise<Request>}
 */
export async function withVariables(request, read) {
  const variables = { ...request.variables };
  for (const [name, { find, advice }] of Object.entries(VARIABLES)) {
    // A variable is needed if the operation declares it as required, and gives it no default.
    const isNeeded = new RegExp(`\\$${name}\\s*:\\s*\\w+!(?!\\s*=)`).test(request.query);
    if (!isNeeded || name in variables) continue;
    variables[name] = await find(read);
    if (!variables[name]) throw new Error(`${advice} Or set ${name} under Variables.`);
  }
  return { ...request, variables };
}
