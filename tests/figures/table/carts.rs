//! Carts, and merging a guest's cart into an account's.

use super::Caller::{self, Customer, Guest};
use super::Case;

const CART: &str = "id version totalQuantity total { amount }
    lines { sku name quantity unitPrice { amount } total { amount } problems }";
const PAYLOAD: &str = "cart { guestToken version totalQuantity currencyCode total { amount }
    attributes { value } lines { sku name quantity unitPrice { amount } total { amount } problems } }";
const MERGE: &str = "cartMerge { id status lines { sku resultQuantity } }";
const FULL: &str = r#""totalQuantity":3"#;
const APPLIED: &str = r#""status":"APPLIED""#;

pub fn cases() -> Vec<Case> {
    vec![
        a_cart(Customer).query(Customer, "cart", CART).gives(FULL),
        a_guests_cart().query(Guest, "cart", CART).gives(FULL).named("guest"),
        Case::new()
            .with("subject", "$oldSubject")
            .query(Customer, "cart", CART)
            .gives("lines")
            .named("any"),
        Case::new().mutation(Guest, "cartCreate", PAYLOAD).keep("guestToken", "/cart/guestToken"),
        a_cart(Customer),
        a_guests_cart().named("guest"),
        change("cartLinesUpdate(lines: [{ sku: $sku, quantity: 5 }])")
            .gives(r#""totalQuantity":6"#),
        change("cartLinesRemove(skus: [$sku])").gives(r#""totalQuantity":1"#),
        change("cartClear").gives(r#""totalQuantity":0"#),
        change(r#"cartAttributesSet(attributes: [{ key: "note", value: $unique }])"#)
            .gives("$unique"),
        change(r#"cartCurrencySet(currencyCode: "EUR")"#).gives("EUR"),
        change("cartDiscountCodeSet(code: $oldCode)").gives("27.00"),
        a_cart(Customer).subscription(Customer, "cartUpdated", CART).gives(FULL),
        an_offer(),
        an_offer()
            .query(Customer, "cartMerge(id: $mergeId)", "status lines { sku }")
            .gives("OFFERED"),
        an_offer()
            .mutation(Customer, "cartMergeAccept(id: $mergeId)", MERGE)
            .gives(r#""resultQuantity":2"#),
        an_offer().mutation(Customer, "cartMergeDecline(id: $mergeId)", MERGE).gives("DECLINED"),
        a_merge().query(Customer, "undoableCartMerges", "id undoableUntil").gives("$mergeId"),
        a_merge().mutation(Customer, "cartMergeUndo(id: $mergeId)", MERGE).gives("UNDONE"),
        a_merge()
            .query(Guest, "cart", "restoreOffer { totalQuantity }")
            .until(FULL)
            .mutation(Guest, "cartRestore", PAYLOAD)
            .gives(FULL),
    ]
}

fn a_cart(caller: Caller) -> Case {
    let field = "cartLinesAdd(lines: [{ sku: $sku, quantity: 2 }, { sku: $oldSku }])";
    Case::new().mutation(caller, field, PAYLOAD).gives(FULL)
}

fn a_guests_cart() -> Case {
    a_cart(Guest).keep("guestToken", "/cart/guestToken")
}

fn change(field: &'static str) -> Case {
    a_cart(Customer).mutation(Customer, field, PAYLOAD)
}

fn an_offer() -> Case {
    a_guests_cart()
        .mutation(Customer, "cartMergeStart(mode: ASK)", MERGE)
        .gives("OFFERED")
        .keep("mergeId", "/cartMerge/id")
}

pub fn a_merge() -> Case {
    a_guests_cart()
        .mutation(Customer, "cartMergeStart(mode: AUTO)", MERGE)
        .keep("mergeId", "/cartMerge/id")
        .query(Customer, "cartMerge(id: $mergeId)", "status")
        .until(APPLIED)
}
