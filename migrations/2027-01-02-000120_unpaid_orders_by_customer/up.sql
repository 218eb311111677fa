-- Checkout counts a customer's unpaid orders, and should not read all that they ever placed. An
-- order has no `ended_at` exactly while it is unpaid. A query that says so in those words matches
-- no index of everybody's unpaid orders, which the planner would think small during a rush.
CREATE INDEX unpaid_orders_by_customer ON orders (customer_id) WHERE ended_at IS NULL;
