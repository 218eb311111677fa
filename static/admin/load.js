// Fetches one of the dashboard's pages without going to it.

/**
 * @param {string} url
 * @param {number} timeoutMs
 * @param {RequestInit} [init]
 */
export async function load(url, timeoutMs, init) {
  const response = await fetch(url, {
    ...init,
    headers: { "rushcart-script": "1" },
    signal: AbortSignal.timeout(timeoutMs),
  });
  const content = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, content };
}

/**
 * Returns what a failure page says. Any other answer has come from a proxy in front of Rushcart.
 *
 * @param {Document} content
 */
export function failureIn(content) {
  const lines = [...content.querySelectorAll(".alone h1, #not-done")];
  return lines.map((line) => line.textContent).join(" ") || "Rushcart is not answering.";
}
