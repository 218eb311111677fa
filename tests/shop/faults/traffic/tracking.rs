//! An admin who keeps switching whether a product tracks its stock, between each order of it and that
//! order's payment, and strangers who keep looking for a hidden product just as the admin does.

use super::Traffic;
use super::orders::MARK_PAID;
use crate::faults::caller::PAUSE;
use crate::faults::record::Line;
use crate::support::*;

const ONE_UNIT: Line = Line { sku: "SWITCHED", units: 1 };
const INITIAL_STOCK: i64 = 10_000;

const SAVE: &str = "mutation($product: ProductInput!, $key: String) {
    productsUpsert(products: [$product], idempotencyKey: $key) { userErrors { code } } }";
const CHECKOUT: &str =
    r#"mutation { checkout(input: { idempotencyKey: "key" }) { order { id } } }"#;
const READ_STATUS: &str = "query($id: ID!) { order(id: $id) { status } }";
const READ_STOCK: &str = r#"{ stockLevel(sku: "SWITCHED") { onHand reserved } }"#;
const READ_HIDDEN: &str = r#"{ product(sku: "HIDDEN") { sku } }"#;

impl Traffic<'_> {
    pub(super) async fn create_switched_and_hidden_products(&self) {
        let hidden = json!({ "sku": "HIDDEN", "name": "Hidden", "price": "1", "visibleFrom": seconds_from_now(86_400) });
        self.save_product(hidden).await;
        self.set_tracking(true).await;
    }

    pub(super) async fn switch_tracking(&self) {
        let mut is_tracked = true;
        for round in (1..).take_while(|_| !self.is_stopping.get()) {
            let id = self.order_one_unit().await;
            if is_tracked {
                self.orders_holding_switched_stock.borrow_mut().push(id.clone());
            }
            is_tracked = !is_tracked;
            self.set_tracking(is_tracked).await;
            // Every third order is left to expire.
            if round % 3 != 0 {
                let payment = json!({ "id": id, "amount": "1", "reference": id });
                self.caller.call(&self.admin, MARK_PAID, payment).await;
            }
            self.look_for_hidden_product().await;
            self.pause_background_client(4 * PAUSE).await;
        }
    }

    /// All three send the same bytes at once, so they would share an answer if they could.
    async fn look_for_hidden_product(&self) {
        let look = async |client: Client, expected: Value| {
            let found = self.caller.call(&client, READ_HIDDEN, json!({})).await;
            self.complaints.compare("a hidden product", expected, found);
        };
        tokio::join!(
            look(self.admin.clone(), json!({ "sku": "HIDDEN" })),
            look(self.app.guest(), Value::Null),
            look(self.app.customer(), Value::Null),
        );
    }

    async fn set_tracking(&self, tracks_stock: bool) {
        let sku = ONE_UNIT.sku;
        let product = json!({ "sku": sku, "name": sku, "price": "1", "initialStock": INITIAL_STOCK, "tracksStock": tracks_stock });
        self.save_product(product).await;
    }

    async fn save_product(&self, product: Value) {
        let variables = json!({ "product": product, "key": unique("key") });
        self.caller.call(&self.admin, SAVE, variables).await.accepted();
    }

    async fn order_one_unit(&self) -> String {
        let subject = unique("switched");
        let client = self.app.customer_named(&subject);
        self.add_line(&client, ONE_UNIT).await;
        let start = self.caller.start_cart_change();
        let payload = self.caller.call(&client, CHECKOUT, json!({})).await;
        self.note_cart_change(&subject, start);
        payload["order"].id().into()
    }

    /// Checks that only the paid orders among those that held stock have taken any.
    pub(super) async fn check_tracking(&self) {
        let holding_orders = self.orders_holding_switched_stock.take();
        let mut left = INITIAL_STOCK;
        for id in &holding_orders {
            let order = self.caller.call(&self.admin, READ_STATUS, json!({ "id": id })).await;
            left -= i64::from(order["status"] == "PAID");
        }
        let found = self.caller.call(&self.admin, READ_STOCK, json!({})).await;
        self.complaints.compare(ONE_UNIT.sku, json!({ "onHand": left, "reserved": 0 }), found);
        println!("  checked {} orders that held switched stock", holding_orders.len());
    }
}
