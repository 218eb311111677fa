// Tokens from an identity provider. Node makes the keys, publishes them and signs with them, so
// nothing here shares code with the side that checks.

import assert from "node:assert/strict";
import { createHmac, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { eventually, startShop } from "./support/index.js";

const KINDS = {
  RS256: ["rsa", { modulusLength: 2048 }],
  ES256: ["ec", { namedCurve: "P-256" }],
  EdDSA: ["ed25519"],
};
const part = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");

function newKey(alg, kid) {
  const { publicKey, privateKey: key } = generateKeyPairSync(...KINDS[alg]);
  const signature = (text) =>
    sign(alg === "EdDSA" ? null : "sha256", Buffer.from(text), { key, dsaEncoding: "ieee-p1363" });
  return { alg, kid, signature, jwk: { ...publicKey.export({ format: "jwk" }), kid } };
}

function token({ alg, kid, signature }, claims = {}) {
  const exp = Math.floor(Date.now() / 1000) + 3600;
  const text = `${part({ alg, kid })}.${part({ sub: "42", iss: "id", aud: "shop", exp, ...claims })}`;
  return `${text}.${signature(text).toString("base64url")}`;
}

/** Starts a key server whose `keys` and `status` a test may change, and a shop that trusts it. */
async function startProvider(keys, settings = {}) {
  const provider = { keys, status: 200, fetches: 0 };
  const server = createServer((request, response) => {
    provider.fetches += 1;
    const body = JSON.stringify({ keys: provider.keys.map((key) => key.jwk) });
    const status = request.headers["user-agent"] ? provider.status : 403;
    response.writeHead(status, { connection: "close" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => server.close());
  const shop = await startShop({
    RUSHCART_JWKS_URL: `http://127.0.0.1:${server.address().port}/keys`,
    RUSHCART_JWT_ISSUER: "id",
    RUSHCART_JWT_AUDIENCE: "shop",
    ...settings,
  });
  /** Returns the code of the error that a token gets, or "OK". */
  async function outcome(bearer, query = "mutation { cartClear { cart { id } } }") {
    const response = await fetch(shop.graphqlUrl, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${bearer}` },
      body: JSON.stringify({ query }),
    });
    return (await response.json()).errors?.[0].extensions.code ?? "OK";
  }
  return { provider, shop, outcome };
}

test("a token needs a published signing key, that key's algorithm, the issuer and the audience", async () => {
  const keys = Object.keys(KINDS).map((alg) => newKey(alg, alg));
  const [rsa, ec, ed] = keys;
  const marked = (key, mark) => ({ ...key, jwk: { ...key.jwk, ...mark } });
  const forEncrypting = marked(newKey("ES256", "enc"), { use: "enc" });
  const forAnotherAlgorithm = marked(newKey("RS256", "ps"), { alg: "PS256" });
  const hmac = (kid, secret) => ({
    alg: "HS256",
    kid,
    signature: (text) => createHmac("sha256", secret).update(text).digest(),
    jwk: { kty: "oct", kid, k: Buffer.from(secret).toString("base64url") },
  });
  const symmetric = hmac("oct", "a secret that was published by mistake");
  const unreadable = { jwk: { kty: "EC", crv: "secp256k1", kid: 7 } };
  const { outcome } = await startProvider([
    unreadable,
    symmetric,
    forEncrypting,
    forAnotherAlgorithm,
    ...keys,
  ]);

  for (const key of [...keys, { ...ed, kid: undefined }]) {
    assert.equal(await outcome(token(key)), "OK", key.alg);
  }
  const refused = {
    "another key under a known id": token(newKey("ES256", ec.kid)),
    "another key's id": token({ ...ec, kid: rsa.kid }),
    "a public key as an HMAC secret": token(hmac(rsa.kid, rsa.jwk.n)),
    "a symmetric key": token(symmetric),
    "a key for encrypting": token(forEncrypting),
    "a key for another algorithm": token(forAnotherAlgorithm),
    "no signature": token({ alg: "none", kid: rsa.kid, signature: () => Buffer.alloc(0) }),
    "another issuer": token(rsa, { iss: "other" }),
    "no issuer": token(rsa, { iss: undefined }),
    "another audience": token(ec, { aud: ["other"] }),
    "no audience": token(ec, { aud: undefined }),
    expired: token(ed, { exp: Date.now() / 1000 - 1 }),
  };
  for (const [name, bearer] of Object.entries(refused)) {
    assert.equal(await outcome(bearer), "UNAUTHENTICATED", name);
  }
  const signUp = `mutation { signUp(email: "a@example.com", password: "long enough") { accessToken } }`;
  assert.equal(await outcome(token(rsa), signUp), "FORBIDDEN");
});

test("keys as Java writes them, and tokens as Cognito and Clerk do, are accepted", async () => {
  const withSignByte = (key, name) => {
    const bytes = Buffer.concat([Buffer.of(0), Buffer.from(key.jwk[name], "base64url")]);
    return { ...key, jwk: { ...key.jwk, [name]: bytes.toString("base64") } };
  };
  const rsa = withSignByte(newKey("RS256", "rsa"), "n");
  const ec = withSignByte(newKey("ES256", "ec"), "x");
  const { outcome } = await startProvider([rsa, ec], {
    RUSHCART_JWT_AUDIENCE: undefined,
    RUSHCART_JWT_CLIENTS: "app,https://shop.example",
  });

  assert.equal(await outcome(token(rsa, { aud: undefined, client_id: "app" })), "OK");
  assert.equal(await outcome(token(ec, { aud: undefined, azp: "https://shop.example" })), "OK");
  for (const claims of [{ aud: undefined }, { aud: "other", azp: "app" }]) {
    assert.equal(await outcome(token(rsa, claims)), "UNAUTHENTICATED");
  }
});

test("a new key works at once, and made-up key ids cause one fetch in five seconds", async () => {
  const old = newKey("ES256", "old");
  const next = newKey("ES256", "next");
  const { provider, outcome } = await startProvider([old]);
  assert.equal(await outcome(token(old)), "OK");

  const began = Date.now();
  provider.keys = [next];
  const crowd = (bearer) => Promise.all(Array.from({ length: 50 }, (_, n) => outcome(bearer(n))));
  assert.deepEqual(new Set(await crowd(() => token(next))), new Set(["OK"]));
  assert.equal(provider.fetches, 2);

  assert.equal(await outcome(token(old)), "UNAUTHENTICATED");
  const madeUp = await crowd((n) => token({ ...next, kid: `made-up-${n}` }));
  assert.deepEqual(new Set(madeUp), new Set(["UNAUTHENTICATED"]));
  assert.ok(provider.fetches <= 2 + (Date.now() - began) / 5000, `${provider.fetches} fetches`);
});

test("known keys outlast the provider's outage, and a withdrawn key ends at the next refresh", async () => {
  const old = newKey("EdDSA", "old");
  const next = newKey("EdDSA", "next");
  const { provider, shop, outcome } = await startProvider([old], { RUSHCART_JWKS_REFRESH: "1s" });
  assert.equal(await outcome(token(old)), "OK");

  provider.status = 500;
  await eventually("the warning", () => shop.log().includes("cannot fetch RUSHCART_JWKS_URL"));
  assert.equal(await outcome(token(old)), "OK");
  assert.equal(await outcome(token(next)), "UNAVAILABLE");

  Object.assign(provider, { status: 200, keys: [next] });
  await eventually("the old key's end", async () => (await outcome(token(old))) !== "OK");
  assert.equal(await outcome(token(next)), "OK");
});
