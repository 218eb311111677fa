// The machine's nginx, running deploy/nginx.conf with only its addresses, paths and user changed.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { userInfo } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { freePort } from "./ports.js";
import { root, scratchFolder } from "./process.js";
import { eventually } from "./wait.js";

/** nginx creates a folder for each of these, by default where only root may write. */
const TEMPORARY_FILES = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];

/** Starts nginx in front of the instances at these two ports. */
export async function startNginx([firstPort, secondPort]) {
  const scratch = scratchFolder();
  const httpPort = await freePort();
  const httpsPort = await freePort();
  const ca = makeCertificate(scratch);
  const temporary = TEMPORARY_FILES.map((kind) => `${kind}_temp_path ${scratch.path(kind)};`);
  const changes = {
    "user www-data;": userInfo().uid === 0 ? "user root;" : "",
    "/run/": scratch.path("/"),
    "/var/log/nginx/": scratch.path("/"),
    "/etc/ssl/rushcart/": scratch.path("/"),
    "worker_processes auto;": "worker_processes 2;",
    "\nhttp {": `\nhttp { ${temporary.join(" ")}`,
    "127.0.0.1:8081": `127.0.0.1:${firstPort}`,
    "127.0.0.1:8082": `127.0.0.1:${secondPort}`,
    "listen 80;": `listen 127.0.0.1:${httpPort};`,
    "listen 443 ": `listen 127.0.0.1:${httpsPort} `,
    "listen [::]": "# listen [::]",
  };
  let config = readFileSync(join(root, "deploy/nginx.conf"), "utf8");
  for (const [shipped, local] of Object.entries(changes)) {
    assert.ok(config.includes(shipped), `deploy/nginx.conf lacks ${shipped}`);
    config = config.replaceAll(shipped, local);
  }
  writeFileSync(scratch.path("nginx.conf"), config);

  const nginx = spawn(
    "nginx",
    ["-c", scratch.path("nginx.conf"), "-e", "stderr", "-g", "daemon off;"],
    // Debian installs nginx where only root's PATH looks.
    { env: { PATH: `${process.env.PATH}:/usr/sbin` }, stdio: ["ignore", "ignore", "inherit"] },
  );
  const closed = once(nginx, "close");
  process.once("exit", () => nginx.kill());
  after(async () => {
    nginx.kill();
    await closed;
    scratch.remove();
  });
  await eventually("nginx to listen", () => {
    assert.equal(nginx.exitCode, null, "nginx has ended");
    return existsSync(scratch.path("nginx.pid"));
  });

  const url = `https://127.0.0.1:${httpsPort}`;
  return {
    url,
    plainUrl: `http://127.0.0.1:${httpPort}`,
    ca,
    accessLog: () => readFileSync(scratch.path("access.log"), "utf8"),
    errorLog: () => readFileSync(scratch.path("error.log"), "utf8"),
    /** Sends a request, and resolves to its response as soon as the headers have come. */
    send: (path, { body = "", ...options } = {}) =>
      new Promise((resolve, reject) => {
        request(url + path, { ca, ...options }, resolve)
          .on("error", reject)
          .end(body);
      }),
  };
}

/** Writes a self-signed certificate and its key, and returns the certificate. */
function makeCertificate(scratch) {
  const key = ["-newkey", "rsa:2048", "-nodes", "-keyout", scratch.path("privkey.pem")];
  const names = ["-subj", "/CN=Rushcart", "-addext", "subjectAltName=IP:127.0.0.1"];
  const file = scratch.path("fullchain.pem");
  execFileSync("openssl", ["req", "-x509", ...key, ...names, "-out", file], { stdio: "pipe" });
  return readFileSync(file);
}
