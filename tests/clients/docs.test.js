// Holds the manual's examples and its table of settings to the schema and the binary.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildSchema, parse, validate } from "graphql";
import { root, run } from "./support/process.js";

const read = (path) => readFileSync(join(root, path), "utf8");

test("every GraphQL example in the docs is valid against schema.graphql", () => {
  const schema = buildSchema(read("schema.graphql"));
  const pages = [".", "docs"].flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => name.endsWith(".md"))
      .map((name) => join(folder, name)),
  );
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
