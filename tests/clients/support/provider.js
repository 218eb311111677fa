// A real OpenID Connect provider on loopback, with a sign-in page that asks only for a name.

import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";
import Provider from "oidc-provider";
import { createMemoryAdapter } from "oidc-provider/lib/adapters/memory_adapter.js";
import { freePort } from "./ports.js";

const CLIENT_ID = "dashboard";
/** These characters must survive the encoding of HTTP Basic authentication. */
const CLIENT_SECRET = "a secret: with~odd+characters%";
const SIGN_IN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
  <form action="answer"><label>Account <input name="account"></label>
  <button>Continue</button><button name="cancel" value="on">Cancel</button></form>`;

/** Makes a provider for the shop at `publicUrl`. It is down until it is started. */
export async function createProvider(publicUrl) {
  const port = await freePort();
  const issuer = `http://127.0.0.1:${port}`;
  /** Each account's claims, by its subject. */
  const accounts = new Map();
  let server;

  async function stop() {
    if (!server?.listening) return;
    const closed = once(server.close(), "close");
    server.closeAllConnections();
    await closed;
  }
  after(stop);

  return {
    accounts,
    stop,
    settings: {
      RUSHCART_OIDC_ISSUER: issuer,
      RUSHCART_OIDC_CLIENT_ID: CLIENT_ID,
      RUSHCART_OIDC_CLIENT_SECRET: CLIENT_SECRET,
      RUSHCART_PUBLIC_URL: publicUrl,
    },
    /**
     * Starts the provider anew, with a new signing key. `editIdToken` may have `claims` that replace
     * those of each ID token, and another `key` to sign it with.
     */
    async start({ emailInIdToken = false, editIdToken = undefined } = {}) {
      await stop();
      const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
      const provider = new Provider(issuer, {
        adapter: createMemoryAdapter(),
        clients: [
          {
            client_id: CLIENT_ID,
            client_secret: CLIENT_SECRET,
            redirect_uris: [`${publicUrl}/admin/login/oidc/callback`],
          },
        ],
        jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
        cookies: { keys: [randomUUID()] },
        pkce: { required: () => true },
        claims: { email: ["email", "email_verified", "xms_edov"] },
        // To the letter of the standard, the email is only at the userinfo endpoint.
        conformIdTokenClaims: !emailInIdToken,
        features: { devInteractions: { enabled: false } },
        interactions: { url: (_, { uid }) => `/interaction/${uid}/` },
        ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
        findAccount: (_, sub) => ({
          accountId: sub,
          claims: () => ({ sub, ...accounts.get(sub) }),
        }),
      });
      provider.use(async (context, next) => {
        if (context.path.startsWith("/interaction/")) return interact(provider, context);
        await next();
        if (editIdToken && context.body?.id_token) {
          context.body.id_token = edited(context.body.id_token, editIdToken, privateKey);
        }
      });
      server = createServer(provider.callback()).listen(port, "127.0.0.1");
      await once(server, "listening");
    },
  };
}

/** Serves the sign-in page, and takes its answer. */
async function interact(provider, context) {
  if (!context.path.endsWith("/answer")) {
    context.body = SIGN_IN_PAGE;
    return;
  }
  const result = context.query.cancel
    ? { error: "access_denied", error_description: "Cancelled <b>by you</b>" }
    : await consentOf(provider, context.query.account);
  context.redirect(await provider.interactionResult(context.req, context.res, result));
}

async function consentOf(provider, accountId) {
  const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
  grant.addOIDCScope("openid email");
  return { login: { accountId }, consent: { grantId: await grant.save() } };
}

/** Returns the token with these claims replaced, and signed anew. */
function edited(token, { claims = {}, key = undefined }, ownKey) {
  const [header, payload] = token.split(".");
  const changed = { ...JSON.parse(Buffer.from(payload, "base64url").toString()), ...claims };
  const signed = `${header}.${Buffer.from(JSON.stringify(changed)).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), key ?? ownKey).toString("base64url")}`;
}
