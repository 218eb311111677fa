// Checks the API against the GraphQL specifications, and its schema against the last release's.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as graphql from "graphql";
import { auditServer } from "graphql-http";
import { startShop } from "./support/index.js";

const SCHEMA = "../../schema.graphql";
const shop = await startShop();
const read = (path) => graphql.buildSchema(readFileSync(new URL(path, import.meta.url), "utf8"));

test("every GraphQL over HTTP audit passes, the optional ones too", async () => {
  const audits = await auditServer({ url: shop.graphqlUrl });
  const failed = audits.filter((audit) => audit.status !== "ok");
  assert.ok(audits.length > 50);
  assert.deepEqual(
    failed.map((audit) => `${audit.name}: ${audit.reason}`),
    [],
  );
});

test("schema.graphql breaks no program that was written against the last release", () => {
  assert.deepEqual(graphql.findBreakingChanges(read("released.graphql"), read(SCHEMA)), []);
});

test("the fullest introspection query fits the limits and describes schema.graphql", async () => {
  const query = graphql.getIntrospectionQuery({
    specifiedByUrl: true,
    directiveIsRepeatable: true,
    inputValueDeprecation: true,
    oneOf: true,
  });
  const served = graphql.buildClientSchema({ __schema: await shop.admin(query) });
  assert.deepEqual(graphql.validateSchema(served), []);
  const sorted = (schema) => graphql.printSchema(graphql.lexicographicSortSchema(schema));
  assert.equal(sorted(served), sorted(read(SCHEMA)));
});
