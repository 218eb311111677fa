//! Bargain hunters, who rush a code that has fewer uses than there are of them. Each round has a
//! code of its own, and its winners pay, cancel or abandon their orders.

use futures_util::future::join_all;
use rand::prelude::*;

use super::Traffic;
use super::orders::CHECKOUT;
use super::products::DISCOUNTED;
use crate::faults::caller::PAUSE;
use crate::faults::record::Line;
use crate::support::*;

const HUNTERS: usize = 4;
const MAX_USES: usize = 2;
const ONE_UNIT: Line = Line { sku: DISCOUNTED.sku, units: 1 };

const CREATE_CODE: &str = r#"mutation($code: String!, $maxUses: Int) {
    discountCodesUpsert(codes: [{ code: $code, percent: "25", maxUses: $maxUses, maxUsesPerCustomer: 1 }]) {
        userErrors { code } } }"#;
const SET_CODE: &str =
    "mutation($code: String) { cartDiscountCodeSet(code: $code) { userErrors { code } } }";
const READ_USES: &str = "query($code: String!) { discountCode(code: $code) { held used } }";
const CANCEL: &str = "mutation($id: ID!) { orderCancel(id: $id) { order { status } } }";
const PAY: &str = "mutation($id: ID!) { orderPaySandbox(id: $id) { order { status } } }";

const ORDERS_AT_ANOTHER_PRICE: &str =
    "SELECT count(*) FROM orders JOIN order_lines ON order_id = id
    WHERE sku = 'DISCOUNTED' AND (total <> 75 OR discount_code IS NULL)";

/// What the hunters of one code were told.
pub struct Hunt {
    code: String,
    orders: usize,
    paid: usize,
}

impl Traffic<'_> {
    pub(super) async fn run_bargain_hunters(&self) {
        let rng = &mut StdRng::seed_from_u64(self.seed);
        while !self.is_stopping.get() {
            let hunt = self.hunt(rng).await;
            self.hunts.borrow_mut().push(hunt);
            self.pause_background_client(10 * PAUSE).await;
        }
    }

    async fn hunt(&self, rng: &mut StdRng) -> Hunt {
        let code = unique("code").to_uppercase();
        let terms = json!({ "code": code, "maxUses": MAX_USES });
        self.caller.call(&self.admin, CREATE_CODE, terms).await.accepted();
        let hunters = [(); HUNTERS].map(|()| unique("hunter"));
        join_all(hunters.iter().map(async |hunter| {
            self.add_line(&self.app.customer_named(hunter), ONE_UNIT).await;
            self.change_cart_of(hunter, SET_CODE, json!({ "code": code })).await.accepted();
        }))
        .await;
        let check_out = async |hunter: &String| {
            self.change_cart_of(hunter, CHECKOUT, json!({ "key": "key" })).await
        };
        let payloads = join_all(hunters.iter().map(check_out)).await;

        let mut hunt = Hunt { code, orders: 0, paid: 0 };
        for (hunter, payload) in hunters.iter().zip(&payloads) {
            let Some(id) = payload["order"]["id"].as_str() else {
                let refusal = payload.user_error_codes();
                self.complaints.compare(
                    "a hunter's refusal",
                    vec!["DISCOUNT_NOT_APPLICABLE"],
                    refusal,
                );
                continue;
            };
            hunt.orders += 1;
            if let Some(mutation) = *[None, Some(CANCEL), Some(PAY), Some(PAY)].choose(rng).unwrap()
            {
                let hunter = self.app.customer_named(hunter);
                let ended = self.caller.call(&hunter, mutation, json!({ "id": id })).await;
                hunt.paid += usize::from(ended["order"]["status"] == "PAID");
            }
        }
        hunt
    }

    /// An order may expire during an outage and pass its use on, so a code may have had more orders
    /// than uses. It never has more paid ones.
    pub(super) async fn check_hunts(&self) {
        let hunts = self.hunts.take();
        for Hunt { code, orders, paid } in &hunts {
            if *orders < MAX_USES || *paid > MAX_USES {
                self.complaints.add(format!("{code} gave {orders} orders, and {paid} were paid"));
            }
            let uses = self.caller.call(&self.admin, READ_USES, json!({ "code": code })).await;
            self.complaints.compare(code, json!({ "held": 0, "used": paid }), uses);
        }
        let told: usize = hunts.iter().map(|hunt| hunt.orders).sum();
        let stored = self.app.count("SELECT count(discount_code) FROM orders").await;
        self.complaints.compare("the orders with a code", told as i64, stored);
        self.expect_none("hunters' orders without their discount", ORDERS_AT_ANOTHER_PRICE).await;
        println!("  checked {} codes, which gave {told} orders", hunts.len());
    }
}
