// Holds the manual's links, examples and table of settings to the code, the schema and the binary.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { buildSchema, parse, validate } from "graphql";
import { root, run } from "./support/process.js";

const read = (path) => readFileSync(join(root, path), "utf8");

const pages = [".", "docs"].flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name)),
);

const withoutCodeBlocks = (page) => read(page).replaceAll(/^ *```.*?^ *```/gms, "");

/** Returns the anchors that GitHub gives to a page's headings. */
function anchorsOf(page) {
  return Array.from(withoutCodeBlocks(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

/** Returns a page's links into the repository. Each `path` starts at the repository's root. */
function linksOn(page) {
  const matches = withoutCodeBlocks(page).matchAll(/\[([^\]]*)\]\((?!https?:)([^)\s]+)\)/g);
  return Array.from(matches, ([source, text, url]) => {
    const [file, anchor] = url.split("#");
    const path = file ? join(dirname(page), file) : page;
    return { page, source, text, path, anchor };
  });
}

/** A link to code whose text is in backticks names something, which that file must contain. */
function faultOf({ text, path, anchor }) {
  if (!existsSync(join(root, path))) return "there is no such file";
  if (anchor && !anchorsOf(path).includes(anchor)) return "there is no such heading";
  const name = text.match(/^`(.+)`$/)?.[1];
  const isCode = statSync(join(root, path)).isFile() && !path.endsWith(".md");
  if (name && isCode && !read(path).includes(name)) return "the file lacks this name";
  return null;
}

test("every link in the docs finds its file, its heading and the name that it shows", () => {
  const links = pages.flatMap(linksOn);
  const faults = links.flatMap((link) => {
    const fault = faultOf(link);
    return fault ? [`${link.page}: ${link.source}: ${fault}`] : [];
  });

  assert.ok(links.length > 0);
  assert.deepEqual(faults, []);
});

test("the README links to every other page", () => {
  const reached = new Set(["README.md", ...linksOn("README.md").map((link) => link.path)]);
  const unreached = pages.filter((page) => !reached.has(page));

  assert.deepEqual(unreached, []);
});

test("every GraphQL example in the docs is valid against schema.graphql", () => {
  const schema = buildSchema(read("schema.graphql"));
  const examples = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/^ *```graphql\n(.*?)^ *```/gms), ([, text]) => ({
      page,
      text,
    })),
  );
  const mistakes = (text) => {
    try {
      return validate(schema, parse(text));
    } catch (syntaxError) {
      return [syntaxError];
    }
  };

  assert.ok(examples.length > 0);
  assert.deepEqual(
    examples.flatMap(({ page, text }) => mistakes(text).map((mistake) => `${page}: ${mistake}`)),
    [],
  );
});

test("docs/settings.md has every command, and every setting with its default", () => {
  const page = read("docs/settings.md");
  const names = (text, pattern) => new Set(Array.from(text.matchAll(pattern), ([, name]) => name));
  const commands = names(run(["--help"], {}), /^ {2}(?!help)([a-z-]+) /gm);
  assert.deepEqual(names(page, /^\| `rushcart ([a-z-]+)/gm), commands);

  // A default that is not one plain value is given in words, in the table and in the help.
  const inHelp = run(["serve", "--help"], {})
    .replaceAll(/\s+/g, " ")
    .matchAll(/\[env: (\w+)[^\]]*\](?: \[default: (\S+)\])?/g);
  const inTable = page.matchAll(/^\| `([A-Z_]+)` \| (?:`(\S+)` \|)?/gm);
  const defaults = (rows) =>
    Object.fromEntries(Array.from(rows, ([, name, value]) => [name, value]));
  assert.deepEqual(defaults(inTable), defaults(inHelp));
});
