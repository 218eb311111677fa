//! Takes a shop through every mutation of the schema, and sends each twice. The repeat must leave
//! the shop as the first call did.

use std::collections::BTreeSet;

use super::mutate;
use crate::audit::assert_clean;
use crate::guest_checkout;
use crate::orders::{address_in, shop_with_mugs};
use crate::refunds::stripe::{self, STRIPE};
use crate::structure::scopes::fields_of;
use crate::support::*;

/// What a repeat must not change. Sessions are left out, and so are the entries of a timeline and
/// of the audit log that list each call to set an address or adjustments, or to resend an event.
const STATE: &str = "SELECT jsonb_pretty(jsonb_build_object(
    'customers', (SELECT jsonb_agg(password_hash ORDER BY id) FROM customers),
    'carts', (SELECT jsonb_agg(carts ORDER BY customer_id) FROM carts),
    'merges', (SELECT jsonb_agg(status ORDER BY id) FROM cart_merges),
    'products', (SELECT jsonb_agg((name, deleted, on_hand, reserved) ORDER BY sku) FROM products),
    'codes', (SELECT jsonb_agg(discount_codes ORDER BY code) FROM discount_codes),
    'orders', (SELECT jsonb_agg(orders ORDER BY id) FROM orders),
    'timeline', (SELECT count(*) FROM order_timeline
                 WHERE event NOT IN ('ADDRESS_SET', 'ADJUSTMENTS_SET')),
    'notes', (SELECT count(*) FROM order_notes),
    'payments', (SELECT jsonb_agg(payments ORDER BY id) FROM payments),
    'refunds', (SELECT jsonb_agg(refunds ORDER BY id) FROM refunds),
    'parcels', (SELECT jsonb_agg(fulfillments ORDER BY order_id, position) FROM fulfillments),
    'issues', (SELECT jsonb_agg(payment_issues ORDER BY id) FROM payment_issues),
    'events', (SELECT count(*) FROM events WHERE order_id IS NOT NULL),
    'sales', (SELECT jsonb_agg((name, paused, ends_at) ORDER BY id) FROM seckills),
    'items', (SELECT jsonb_agg((total, ordered, entry_count) ORDER BY seckill_id) FROM seckill_items),
    'entries', (SELECT jsonb_agg(entry_id ORDER BY entry_id) FROM seckill_entries),
    'disqualified', (SELECT jsonb_agg(seckill_disqualifications) FROM seckill_disqualifications),
    'waiters', (SELECT jsonb_agg(position ORDER BY position) FROM seckill_waiters),
    'audit log', (SELECT count(*) FROM audit_log
                  WHERE action NOT IN ('ORDER_ADDRESS_SET', 'ORDER_ADJUSTED', 'EVENT_RESENT'))))";

struct Journey {
    app: TestApp,
    admin: Client,
    /// The mutations that have been repeated so far.
    covered: BTreeSet<String>,
}

#[tokio::test]
async fn every_mutation_takes_effect_once_when_it_is_sent_twice() {
    let (app, admin) = shop_with_mugs(&[STRIPE, guest_checkout::ON]).await;
    admin.create_products(&["TEA"]).await;
    let mut journey = Journey { app, admin, covered: BTreeSet::new() };

    journey.accounts().await;
    journey.carts().await;
    journey.merges().await;
    journey.orders().await;
    journey.claims().await;
    journey.payments().await;
    journey.payment_issues().await;
    journey.events().await;
    journey.catalog().await;
    journey.first_come_sale().await;
    journey.draw().await;

    let all = BTreeSet::from_iter(fields_of(&["Mutation"]));
    assert_eq!(Vec::from_iter(all.difference(&journey.covered)), [""; 0], "never repeated");
    assert_clean(&journey.app).await;
}

impl Journey {
    async fn accounts(&mut self) {
        let guest = self.app.guest();
        let credentials = format!(r#"email: "ann@example.com", password: "{PASSWORD}""#);
        self.twice_with_refusal(&guest, &format!("signUp({credentials})"), "EMAIL_TAKEN").await;
        self.twice(&guest, &format!("signIn({credentials})")).await;

        let ann = self.app.guest();
        let id = ann.sign_in("ann@example.com").await["customer"]["id"].take();
        let change =
            format!(r#"passwordChange(currentPassword: "{PASSWORD}", newPassword: "another one")"#);
        self.twice_with_refusal(&ann, &change, "INVALID_CREDENTIALS").await;
        self.twice_with_refusal(&ann, "signOut", "UNAUTHENTICATED").await;
        let erase = format!("customerErase(id: {id})");
        self.twice_with_refusal(&self.admin.clone(), &erase, "NOT_FOUND").await;
    }

    async fn carts(&mut self) {
        let code = r#"discountCodesUpsert(codes: [{ code: "TEN", percent: "10" }])"#;
        self.twice(&self.admin.clone(), code).await;
        for shopper in [self.app.guest(), self.app.customer()] {
            shopper.change_cart("cartCreate").await;
            for call in [
                "cartCreate",
                r#"cartLinesAdd(lines: [{ sku: "MUG" }, { sku: "TEA" }], idempotencyKey: "1")"#,
                r#"cartLinesUpdate(lines: [{ sku: "MUG", quantity: 0 }, { sku: "TEA", quantity: 3 }])"#,
                r#"cartLinesRemove(skus: ["TEA"])"#,
                r#"cartLinesAdd(lines: [{ sku: "MUG" }], idempotencyKey: "2")"#,
                r#"cartAttributesSet(attributes: [{ key: "Note", value: "Hello" }])"#,
                r#"cartDiscountCodeSet(code: "ten")"#,
                "cartClear",
                r#"cartCurrencySet(currencyCode: "EUR")"#,
            ] {
                // A guest's cart is in Redis, and so is not part of `STATE`.
                let first = shopper.change_cart(call).await.accepted();
                self.repeat(&shopper, call, None).await;
                assert_eq!(shopper.cart().await, first["cart"], "{call}");
            }
        }
    }

    async fn merges(&mut self) {
        for answers in [&["cartMergeAccept", "cartMergeUndo"][..], &["cartMergeDecline"]] {
            let guest = self.app.guest();
            let token = guest.fill_cart(&[("MUG", 2)]).await["guestToken"].take();
            let customer = self.app.customer().with_guest_token(token.text());
            self.twice(&customer, "cartMergeStart(mode: ASK)").await;
            let offer = customer.cart().await["mergeOffer"]["id"].take();
            for answer in answers {
                self.twice(&customer, &format!("{answer}(id: {offer})")).await;
            }
            assert_eq!(guest.cart().await.quantities(), [("MUG", 2)]);
        }

        let visitor = self.app.guest();
        let token = visitor.fill_cart(&[("MUG", 2)]).await["guestToken"].take();
        self.twice(&self.app.customer().with_guest_token(token.text()), "cartMergeStart").await;
        self.twice(&visitor, "cartRestore").await;
        assert_eq!(visitor.cart().await.quantities(), [("MUG", 2)]);
    }

    async fn orders(&mut self) {
        let admin = self.admin.clone();
        let customer = self.app.customer();
        customer.fill_cart(&[("MUG", 1)]).await;
        self.twice(&customer, r#"checkout(input: { idempotencyKey: "k" })"#).await;
        let id =
            customer.call("{ orders { nodes { id } } }", json!({})).await["nodes"][0]["id"].take();

        let address = address_in("DE");
        self.twice(&customer, &format!("orderShippingAddressSet(id: {id}, {address})")).await;
        for (mutation, arguments) in [
            ("orderAdjustmentsSet", r#"adjustments: [{ label: "Post", amount: "4.90" }]"#),
            ("orderExtend", r#"seconds: 60, idempotencyKey: "k""#),
            ("orderNoteAdd", r#"text: "Rang", idempotencyKey: "k""#),
            ("orderPaymentBegin", r#"input: { reference: "page", graceSeconds: 900 }"#),
            ("orderPaymentAbort", r#"reference: "page""#),
        ] {
            self.twice(&admin, &format!("{mutation}(id: {id}, {arguments})")).await;
        }
        self.twice(&customer, &format!("orderCancel(id: {id})")).await;
    }

    async fn claims(&mut self) {
        let guest = self.app.guest();
        guest.fill_cart(&[("MUG", 1)]).await;
        let placed = guest_checkout::check_out(&guest, "k").await;
        let id = &placed["order"]["id"];
        let correct = format!(r#"orderEmailSet(id: {id}, email: "right@example.com")"#);
        self.twice(&self.admin.clone(), &correct).await;
        let token = &placed["orderToken"];
        self.twice(&self.app.customer(), &format!("orderClaim(orderToken: {token})")).await;
    }

    async fn payments(&mut self) {
        let admin = self.admin.clone();
        let customer = self.app.customer();
        let order = customer.place_order(&[("MUG", 1)]).await;
        let id = &order["id"];
        self.twice(&customer, &format!("orderPaySandbox(id: {id})")).await;
        let parcel = format!(r#"fulfillmentRecord(input: {{ orderId: {id}, reference: "box" }})"#);
        self.twice(&admin, &parcel).await;
        let second = format!(r#"orderMarkPaid(id: {id}, amount: "9.50", reference: "second")"#);
        self.twice(&admin, &second).await;

        let payments = admin.order(order.id()).await["payments"].take();
        self.twice(&admin, &format!("paymentMarkRefunded(id: {})", payments[1]["id"])).await;
        let refund = format!(
            r#"refundRecord(input: {{ paymentId: {}, reference: "back", amount: "4",
                lines: [{{ sku: "MUG", quantity: 1, restock: true }}] }})"#,
            payments[0]["id"]
        );
        self.twice(&admin, &refund).await;
    }

    async fn payment_issues(&mut self) {
        let admin = self.admin.clone();
        let order = self.app.customer().place_order(&[("MUG", 1)]).await;
        stripe::send(&admin, &stripe::intent("pi_ours", 950, None)).await;
        let assign = format!(r#"paymentAssign(reference: "pi_ours", orderId: {})"#, order["id"]);
        self.twice(&admin, &assign).await;

        stripe::send(&admin, &stripe::intent("pi_theirs", 950, None)).await;
        let open = admin.call("{ paymentIssues { nodes { id } } }", json!({})).await;
        self.twice(&admin, &format!("paymentIssueDismiss(id: {})", open["nodes"][0]["id"])).await;
    }

    async fn events(&mut self) {
        let admin = self.admin.clone();
        let id = eventually_some("an event in the log", async || {
            let events = admin.call("{ events { nodes { id } } }", json!({})).await;
            Some(events["nodes"].list().first()?["id"].clone())
        })
        .await;
        self.twice(&admin, &format!("eventResend(id: {id})")).await;
    }

    async fn catalog(&mut self) {
        let admin = self.admin.clone();
        let now = self.app.now().await;
        for call in [
            &format!(r#"stockSet(counts: [{{ sku: "MUG", quantity: 30 }}], asOf: "{now}")"#),
            r#"stockSet(counts: [{ sku: "MUG", quantity: 40 }], idempotencyKey: "k")"#,
            r#"stockAdjust(sku: "MUG", delta: 5, idempotencyKey: "k")"#,
            r#"productsUpsert(products: [{ sku: "POT", name: "Pot", price: "1", initialStock: 5 }])"#,
        ] {
            self.twice(&admin, call).await;
        }
        self.twice_with_refusal(&admin, r#"productDelete(sku: "POT")"#, "NOT_FOUND").await;
    }

    async fn first_come_sale(&mut self) {
        let admin = self.admin.clone();
        let create = format!(
            r#"seckillCreate(input: {{ sku: "MUG", price: "1", quantity: 1, idempotencyKey: "k",
                startsAt: "{}", endsAt: "{}" }})"#,
            seconds_from_now(-1),
            seconds_from_now(3600)
        );
        self.twice(&admin, &create).await;
        let id =
            admin.call("{ seckills { nodes { id } } }", json!({})).await["nodes"][0]["id"].take();

        // Tickets reach Postgres a moment after their answer.
        let waiter = self.app.customer();
        let buy = format!(r#"seckillBuy(id: {id}, idempotencyKey: "k")"#);
        for (buyer, call, table) in [
            (&self.app.customer(), buy, "seckill_wins"),
            (&waiter, format!("seckillWaitlistJoin(id: {id})"), "seckill_waiters"),
            (&waiter, format!("seckillWaitlistLeave(id: {id})"), "seckill_rejections"),
        ] {
            let document = format!("mutation {{ {call} {{ ticket {{ id }} {USER_ERRORS} }} }}");
            let first = buyer.call(&document, json!({})).await.accepted();
            let count = format!("SELECT count(*) FROM {table}");
            eventually_eq(async || self.app.count(&count).await, 1).await;
            self.repeat(buyer, &call, None).await;
            // Somebody who has left holds no ticket that a repeat could return.
            if table != "seckill_rejections" {
                assert_eq!(buyer.call(&document, json!({})).await, first, "{call}");
            }
        }

        for (mutation, arguments) in [
            ("seckillUpdate", r#"input: { name: "Renamed" }"#),
            ("seckillPause", ""),
            ("seckillResume", ""),
            ("seckillAddStock", r#"quantity: 2, idempotencyKey: "k""#),
        ] {
            self.twice(&admin, &format!("{mutation}(id: {id} {arguments})")).await;
        }
        let end = format!("seckillEnd(id: {id})");
        mutate(&admin, &end).await.accepted();
        let closed = "SELECT count(*) FROM seckills WHERE closed";
        eventually_eq(async || self.app.count(closed).await, 1).await;
        self.repeat(&admin, &end, None).await;
    }

    async fn draw(&mut self) {
        let mut terms = crate::drops::draw_terms();
        terms["items"] = json!([{ "sku": "TEA", "price": "1", "quantity": 1 }]);
        let id = self.admin.seckill_create(terms).await.accepted()["seckill"]["id"].take();
        let entrant = self.app.customer();
        self.twice(&entrant, &format!("seckillEnter(id: {id})")).await;
        self.twice(&entrant, &format!("seckillWithdraw(id: {id})")).await;
        let entry = entrant.act_on("seckillEnter", id.text(), "ticket { id }").await;
        let tickets = format!("ticketIds: [{}]", entry["ticket"]["id"]);
        let admin = self.admin.clone();
        self.twice(&admin, &format!(r#"seckillDisqualify(id: {id}, {tickets}, reason: "Bot")"#))
            .await;
    }

    async fn twice(&mut self, caller: &Client, call: &str) {
        mutate(caller, call).await.accepted();
        self.repeat(caller, call, None).await;
    }

    async fn twice_with_refusal(&mut self, caller: &Client, call: &str, code: &str) {
        mutate(caller, call).await.accepted();
        self.repeat(caller, call, Some(code)).await;
    }

    /// Sends a call that has been made before. It must change nothing, and give this error or none.
    async fn repeat(&mut self, caller: &Client, call: &str, expected_code: Option<&str>) {
        let before = self.state().await;

        let document = format!("mutation {{ payload: {call} {{ {USER_ERRORS} }} }}");
        let answer = caller.send(&document, json!({})).await;

        let user_error = answer.body["data"]["payload"]["userErrors"][0]["code"].as_str();
        assert_eq!(answer.error_code().or(user_error), expected_code, "{call}");
        assert_eq!(self.state().await, before, "{call}");
        self.covered.insert(call.split('(').next().unwrap().to_owned());
    }

    async fn state(&self) -> String {
        let unfinished = "SELECT count(resend_at) FROM cart_merges";
        eventually_eq(async || self.app.count(unfinished).await, 0).await;
        self.app.postgres().await.query_one(STATE, &[]).await.unwrap().get(0)
    }
}
