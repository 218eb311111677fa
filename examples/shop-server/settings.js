// The settings, which come from environment variables. The server does not start without them.

/** @param {string} name */
function setting(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

export const rushcartUrl = setting("RUSHCART_URL");
export const apiKey = setting("RUSHCART_API_KEY");
export const jwtSecret = setting("RUSHCART_JWT_SECRET");
export const passSecret = setting("RUSHCART_PASS_SECRET");
export const inviteCode = setting("INVITE_CODE");
export const storefrontUrl = setting("STOREFRONT_URL");
export const eventSecret = setting("RUSHCART_EVENT_WEBHOOK_SECRET");
export const stripeKey = setting("STRIPE_SECRET_KEY");
export const stripeUrl = new URL(process.env.STRIPE_URL ?? "https://api.stripe.com");
