// Checks a page with axe-core.

import axe from "axe-core";

/** Returns one line for each violation on the page as it now stands. */
export async function violations(page) {
  // The source is evaluated, because the page's content policy would refuse it as a script.
  await page.evaluate(axe.source);
  const result = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
  const { pathname } = new URL(page.url());
  return result.violations.flatMap(({ id, nodes }) =>
    nodes.map(({ target }) => `${pathname}: ${id} at ${target}`),
  );
}

export const scrollsSideways = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
