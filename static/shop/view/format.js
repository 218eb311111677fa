// Writes money and times as the browser's language does.

/**
 * Each currency's format is kept, as making one takes far longer than using it.
 *
 * @type {Record<string, Intl.NumberFormat>}
 */
const currencyFormats = {};
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, {
  timeStyle: "short",
  dateStyle: "medium",
});
const DAY_SECONDS = 86_400;

/**
 * The amount is formatted from its string, so it stays exact.
 *
 * @param {import("../api.js").Money} money
 */
export function price({ amount, currencyCode: currency }) {
  // Browsers give some currencies fewer decimals than ISO 4217 does, and would round them.
  currencyFormats[currency] ??= new Intl.NumberFormat(undefined, {
    style: "currency",
    currency,
    maximumFractionDigits: 4,
  });
  return currencyFormats[currency].format(/** @type {`${number}`} */ (amount));
}

/** Writes a countdown, such as "04:59", "1:04:59" or "3 days". @param {number} seconds */
export function clock(seconds) {
  if (seconds >= 2 * DAY_SECONDS) return `${Math.floor(seconds / DAY_SECONDS)} days`;
  const twoDigits = (/** @type {number} */ part) => String(Math.floor(part)).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  const minutesAndSeconds = `${twoDigits((seconds / 60) % 60)}:${twoDigits(seconds % 60)}`;
  return hours > 0 ? `${hours}:${minutesAndSeconds}` : minutesAndSeconds;
}

/** Writes a time, with its date unless that is today's. @param {string} time */
export function timeOfDay(time) {
  const at = new Date(time);
  return (at.toDateString() === new Date().toDateString() ? TIME : DATE_AND_TIME).format(at);
}

/** Writes attributes as "Print: Hello, Font: Serif". @param {import("../api.js").Attribute[]} attributes */
export const attributesText = (attributes) =>
  attributes.map(({ key, value }) => `${key}: ${value}`).join(", ");

/**
 * Writes a line as "2 × Hoodie, M (Print: Hello)".
 *
 * @param {number} quantity
 * @param {{ name: string, attributes: import("../api.js").Attribute[] }} line
 */
export const lineText = (quantity, line) => `${quantity} × ${lineName(line)}`;

/** @param {{ name: string, attributes: import("../api.js").Attribute[] }} line */
export const lineName = ({ name, attributes }) =>
  attributes.length > 0 ? `${name} (${attributesText(attributes)})` : name;
