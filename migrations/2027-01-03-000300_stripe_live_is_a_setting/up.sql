-- Only RUSHCART_STRIPE_LIVE decides whether Stripe's test events count.
DROP TABLE live_providers;
