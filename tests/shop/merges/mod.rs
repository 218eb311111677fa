//! Merging a guest cart into a customer's.

mod answers;
mod bounds;
mod by_line;
mod exactly_once;
mod modes;
mod restore;
mod shared_computer;
mod undo;

use crate::support::*;

/// The SKU and the quantity of each line of a cart.
type Lines<'a> = &'a [(&'a str, i64)];

/// Adds the products A, B and C.
async fn with_products(app: TestApp) -> TestApp {
    app.admin().await.create_products(&["A", "B", "C"]).await;
    app
}

/// Waits until the consumer has no work left, which may be later than a request's answer.
async fn consumer_done(app: &TestApp) {
    let unfinished = "SELECT count(*) FROM cart_merges WHERE resend_at IS NOT NULL";
    eventually_eq(async || app.count(unfinished).await, 0).await;
}

/// Returns the SKU of each line of a merge, with its guest, account and result quantities.
fn steps(merge: &Value) -> Vec<(&str, [i64; 3])> {
    let quantities = ["guestQuantity", "accountQuantity", "resultQuantity"];
    let lines = merge["lines"].list().iter();
    lines.map(|line| (line["sku"].text(), quantities.map(|name| line[name].int()))).collect()
}

/// A customer of the shop's own sign-in, in a browser that holds a guest cart.
struct TwoCarts<'a> {
    app: &'a TestApp,
    guest: Client,
    customer: Client,
}

impl<'a> TwoCarts<'a> {
    async fn new(app: &'a TestApp, account: Lines<'_>, guest_lines: Lines<'_>) -> Self {
        let customer = app.customer();
        let guest = app.guest();
        customer.fill_cart(account).await;
        let token = guest.fill_cart(guest_lines).await["guestToken"].take();
        Self { app, guest, customer: customer.with_guest_token(token.text()) }
    }

    /// Runs a merge mutation that is given with its arguments, and returns its payload.
    async fn call(&self, mutation: &str) -> Value {
        let document =
            format!("mutation {{ {mutation} {{ cartMerge {{ {MERGE} }} {USER_ERRORS} }} }}");
        self.customer.call(&document, json!({})).await
    }

    /// Calls a mutation that must succeed, and returns any merge as the consumer left it.
    async fn finish(&self, mutation: &str) -> Value {
        let merge = self.call(mutation).await.accepted()["cartMerge"].take();
        if merge.is_null() || merge["status"] == "OFFERED" {
            return merge;
        }
        consumer_done(self.app).await;
        self.customer.by_id("cartMerge", merge.id(), MERGE).await
    }

    async fn start(&self) -> Value {
        self.finish("cartMergeStart").await
    }

    async fn accept(&self, merge: &Value, arguments: &str) -> Value {
        self.finish(&format!("cartMergeAccept(id: {} {arguments})", merge["id"])).await
    }

    async fn decline(&self, merge: &Value) -> Value {
        self.finish(&format!("cartMergeDecline(id: {})", merge["id"])).await
    }

    async fn undo(&self, merge: &Value) -> Value {
        self.finish(&format!("cartMergeUndo(id: {})", merge["id"])).await
    }

    async fn assert_refuses(&self, mutation: &str, merge: &Value, code: &str) {
        let answer = self.customer.act_on(mutation, merge.id(), "").await;
        assert_eq!(answer.user_error_codes(), [code], "{mutation}");
    }

    async fn assert_hold(&self, account: Lines<'_>, guest: Lines<'_>) {
        assert_eq!(self.customer.cart().await.quantities(), account, "the account's cart");
        assert_eq!(self.guest.cart().await.quantities(), guest, "the guest's cart");
    }
}
