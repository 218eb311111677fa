// The machine's Chromium or Chrome, driven by Playwright.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { DEADLINE_MS } from "./wait.js";

const PROGRAMS = ["chromium-headless-shell", "chromium"];
/** Every name under `.test` is this machine, and nothing beyond it can be reached. */
const HOSTS = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";

/** Launches a browser, which closes when the test or file that launched it ends. */
export async function launchBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = PROGRAMS.flatMap((program) => folders.map((folder) => join(folder, program)));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  const browser = await chromium.launch({
    ...(executablePath ? { executablePath } : { channel: "chrome" }),
    args: [`--host-resolver-rules=${HOSTS}`, "--no-proxy-server"],
  });
  after(() => browser.close());
  return {
    /** Opens a page with cookies of its own. `problems` collects its exceptions and console errors. */
    async newPage(options = {}) {
      const context = await browser.newContext(options);
      context.setDefaultTimeout(DEADLINE_MS);
      const page = await context.newPage();
      const problems = [];
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
      return { page, problems };
    },
  };
}
