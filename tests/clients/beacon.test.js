// The test beacon and the browser's verifier, against drand's own client and against real rounds of
// quicknet, which the League of Entropy published.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { bls12_381 } from "@noble/curves/bls12-381.js";
import { fetchBeacon, HttpCachingChain, HttpChainClient, roundAt, roundTime } from "drand-client";
import { dueAt, firstRoundFrom, QUICKNET, randomnessOf } from "../../static/shop/verify/beacon.js";
import { verify } from "../../static/shop/verify.js";
import { startBeacon } from "./support/index.js";

const real = JSON.parse(readFileSync(new URL("../drand/quicknet.json", import.meta.url), "utf8"));
const realRound = (number) => real.rounds.find(({ round }) => round === number);
const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const entryId = (number) => `00000000-0000-0000-0000-${String(number).padStart(12, "0")}`;

/** What an honest shop publishes of a draw of three shoes, among entries that each ask for two. */
function published({ entries = 8, beacon = realRound(1000) } = {}) {
  const seed = "seed";
  const sku = "Größe 42";
  const ids = Array.from({ length: entries }, (_, number) => entryId(number));
  const list = [
    `sale the-sale\ncommitment ${sha256(seed)}\nbeacon ${real.info.hash} ${beacon.round}\n`,
    `item 3 ${sku}\n`,
    ...ids.map((id) => `entry ${id} 2 ${sku}\n`),
  ].join("");
  const rank = (id) => sha256(`${seed}:${beacon.randomness}:${id}`);
  ids.sort((one, other) => rank(one).localeCompare(rank(other)));
  const startsAt = new Date(roundTime(real.info, 1000) - 11_000).toISOString();
  const draw = {
    seed,
    commitment: sha256(seed),
    entryCount: entries,
    items: [{ sku, quantity: 3 }],
    sealSeconds: 10,
    sealedAt: startsAt,
    sealedLate: false,
    listHash: sha256(list),
    beacon: {
      ...beacon,
      chainHash: real.info.hash,
      dueAt: new Date(roundTime(real.info, beacon.round)).toISOString(),
    },
  };
  return {
    sale: { id: "the-sale", startsAt, draw },
    list: Buffer.from(list),
    winners: `winner ${ids[0]} 2 ${sku}\nwinner ${ids[1]} 1 ${sku}\n`,
    ranked: ids.map((id, index) => ({ entryId: id, sku, quantity: 2, won: index < 2 })),
  };
}

async function faultOf(draw, known) {
  const { fault } = await verify(draw, known);
  return fault && `${fault.step}: ${fault.message}`;
}

test("drand's client verifies the test beacon's rounds, and so does the browser's verifier", async () => {
  const chain = new HttpCachingChain(await startBeacon());
  const client = new HttpChainClient(chain);
  const info = await chain.info();
  const round = roundAt(Date.now(), info);

  const beacon = await fetchBeacon(client, round);

  assert.equal(beacon.round, round);
  assert.equal(randomnessOf(info, round, beacon.signature), beacon.randomness);
  assert.ok((await client.latest()).round >= round);
  await assert.rejects(fetchBeacon(client, round + 3600), /404/);
});

test("the verifier has quicknet's key and timetable, and accepts its real rounds", () => {
  assert.deepEqual({ ...real.info, ...QUICKNET }, real.info);
  for (const { round, signature, randomness } of real.rounds) {
    const time = roundTime(real.info, round);
    assert.equal(randomnessOf(QUICKNET, round, signature), randomness);
    assert.equal(dueAt(QUICKNET, round), time);
    assert.deepEqual(
      [time - 1, time, time + 1].map((instant) => firstRoundFrom(QUICKNET, instant)),
      [round, round, round + 1],
    );
  }
});

test("an honest draw on a real round checks out, and the visitor's entry is placed", async () => {
  const draw = published();
  const known = { listHash: sha256(draw.list), entryId: draw.ranked[1].entryId };

  const { fault, beacon, entries, winners, own } = await verify(draw, known);

  assert.deepEqual([fault, entries, winners], [null, 8, 2]);
  assert.deepEqual([beacon.isPublic, beacon.wasSealedLate], [true, false]);
  assert.deepEqual([own.place, own.unitsWon], [2, 1]);
});

test("a draw from a changed list is caught by the hash that was noted", async () => {
  const listHash = sha256(published().list);
  assert.equal(await faultOf(published({ entries: 7 })), null);
  assert.match(await faultOf(published({ entries: 7 }), { listHash }), /^list: It has changed/);
});

test("a draw with another real round is caught, whether or not the shop admits it", async () => {
  const openly = published({ beacon: realRound(1001) });
  const covertly = published({ beacon: { ...realRound(1001), round: 1000 } });
  assert.match(await faultOf(openly), /^round: The sale's times give round 1000/);
  assert.match(await faultOf(covertly), /^round: .* not the beacon's signature of round 1000/);
});

test("a draw with a second encoding of the right signature is caught", async () => {
  const right = realRound(1000).signature;
  for (const signature of [bls12_381.G1.Point.fromHex(right).toHex(false), right.toUpperCase()]) {
    const beacon = { round: 1000, signature, randomness: sha256(Buffer.from(signature, "hex")) };
    assert.match(await faultOf(published({ beacon })), /^round: .* not in its canonical form/);
  }
});

test("each other kind of tampering is named", async () => {
  const reseal = (old, changed) => (draw) => {
    draw.list = Buffer.from(draw.list.toString().replace(old, changed));
    draw.sale.draw.listHash = sha256(draw.list);
  };
  const show = (fields) => (draw) => Object.assign(draw.sale.draw, fields);
  const showBeacon = (fields) => (draw) => Object.assign(draw.sale.draw.beacon, fields);
  const cases = [
    [show({ seed: "another" }), /^seed/],
    [show({ listHash: "00" }), /^list: Its SHA-256/],
    [show({ entryCount: 9 }), /^list: It has 8 entries/],
    [reseal("the-sale", "another"), /^list: .* another sale/],
    [reseal(" 1000\n", " 1001\n"), /^list: .* another round/],
    [reseal("item 3", "item 4"), /^list: .* other items/],
    [reseal("0007 2", "0006 2"), /^list: It repeats/],
    [reseal("0007 2", "000A 2"), /^list: Its line 12 is malformed/],
    [reseal("0007 2 G", "0007 2 H"), /^list: .* impossible item/],
    [showBeacon({ randomness: "00" }), /^round: It is not the SHA-256/],
    [(draw) => draw.ranked.reverse(), /^winners: .* another order/],
    [(draw) => Object.assign(draw.ranked[2], { won: true }), /^winners: The shop names others/],
    [(draw) => Object.assign(draw, { winners: "" }), /^winners: The shop names others/],
  ];
  for (const [tamper, fault] of cases) {
    const draw = published();
    tamper(draw);
    assert.match(await faultOf(draw), fault);
  }
});

test("another chain is accepted only when it is named, and is not called public", async () => {
  const draw = published();
  const chain = { ...QUICKNET, hash: "0".repeat(64) };
  draw.list = Buffer.from(draw.list.toString().replace(QUICKNET.hash, chain.hash));
  draw.sale.draw.listHash = sha256(draw.list);
  draw.sale.draw.beacon.chainHash = chain.hash;

  const { fault, beacon } = await verify(draw, { chain });

  assert.deepEqual([fault, beacon.isPublic], [null, false]);
  assert.match(await faultOf(draw), /^round: It is not from drand's public chain/);
});

test("a late seal is reported, and does not fail", async () => {
  for (const late of [{ sealedLate: true }, { sealedAt: published().sale.draw.beacon.dueAt }]) {
    const draw = published();
    Object.assign(draw.sale.draw, late);
    const { fault, beacon } = await verify(draw);
    assert.deepEqual([fault, beacon.wasSealedLate], [null, true]);
  }
});

test("orders that came long after the round are reported, and do not fail", async () => {
  const draw = published();
  draw.sale.draw.ordersReleasedAt = new Date(roundTime(real.info, 1021)).toISOString();
  const { fault, beacon } = await verify(draw);
  assert.deepEqual([fault, beacon.wereOrdersLate], [null, true]);
});

test("a draw without a beacon is checked by its own rule, unless a seal was seen", async () => {
  const { sale, ranked } = published();
  sale.draw.beacon = null;
  const rank = (entry) => sha256(`seed:${entry.entryId}`);
  const bySeed = ranked
    .toSorted((one, other) => rank(one).localeCompare(rank(other)))
    .map((entry, index) => ({ ...entry, won: index < 2 }));

  const { fault, beacon, winners } = await verify({ sale, ranked: bySeed });

  assert.deepEqual([fault, beacon, winners], [null, null, 2]);
  assert.match(await faultOf({ sale, ranked }), /^winners/);
  assert.match(await faultOf({ sale, ranked: bySeed }, { listHash: "00" }), /shows no seal/);
});
