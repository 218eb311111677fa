//! Checking out, and reading and changing orders. All orders are for one product, as in a rush.

use super::Caller::{self, Admin, Customer, Guest};
use super::Case;

const ORDER_PAGE: &str = "id number status paymentStatus expiresAt total { amount currencyCode }
    lines { sku name quantity unitPrice { amount } total { amount } }
    shippingAddress { name lines city countryCode } payments { status amount { amount } }";
const LIST: &str =
    "nodes { id number status createdAt total { amount } lines { sku name quantity } }
    pageInfo { hasNextPage endCursor }";
/// This is the same for every order, so a crowd's answers can be compared with one.
const CHANGED: &str = "order { status version total { amount } }";
const UNPAID: &str = r#""status":"PENDING_PAYMENT""#;
const PAID: &str = r#""status":"PAID""#;

pub fn cases() -> Vec<Case> {
    vec![
        an_order(),
        add_to_cart(Case::new(), Guest)
            .keep("guestToken", "/cart/guestToken")
            .mutation(Guest, "checkout(input: { idempotencyKey: $fresh, email: $email })", CHANGED)
            .gives(UNPAID)
            .named("guest"),
        an_order().query(Customer, "order(id: $orderId)", ORDER_PAGE).gives("$orderId"),
        place_order(place_order(an_order())).query(Customer, "orders", LIST).gives("$orderId"),
        set_address(an_order()),
        set_adjustments(an_order()),
        begin_payment(an_order()),
        an_order().mutation(Customer, "orderCancel(id: $orderId)", CHANGED).gives("CANCELLED"),
        an_order()
            .mutation(
                Admin,
                "orderMarkPaid(id: $orderId, amount: $dueAmount, reference: $unique)",
                CHANGED,
            )
            .gives(PAID),
        pay(an_order()),
    ]
}

/// All that a shopper, the shop's server and its payment provider ask for in one purchase.
pub fn purchase() -> Case {
    pay(begin_payment(set_adjustments(set_address(an_order()))))
}

fn add_to_cart(case: Case, caller: Caller) -> Case {
    case.mutation(
        caller,
        "cartLinesAdd(lines: [{ sku: $hotSku }])",
        "cart { guestToken totalQuantity }",
    )
    .gives(r#""totalQuantity":1"#)
}

pub fn an_order() -> Case {
    place_order(Case::new())
}

fn place_order(case: Case) -> Case {
    let checkout = r#"checkout(input: { idempotencyKey: $fresh, shippingAddress: {
        name: "Ann Lee", lines: ["1 High Street"], city: "Leeds", countryCode: "GB" } })"#;
    add_to_cart(case, Customer)
        .mutation(Customer, checkout, "order { id status total { amount } }")
        .gives(UNPAID)
        .keep("orderId", "/order/id")
        .keep("dueAmount", "/order/total/amount")
}

fn set_address(case: Case) -> Case {
    let field = r#"orderShippingAddressSet(id: $orderId, address: {
        name: $unique, lines: ["2 Low Road"], city: "York", postalCode: "YO1 7HH", countryCode: "GB" })"#;
    case.mutation(Customer, field, "order { status shippingAddress { city } }").gives("York")
}

fn set_adjustments(case: Case) -> Case {
    let field = r#"orderAdjustmentsSet(id: $orderId, adjustments: [
        { label: "Shipping", amount: "4.90", kind: SHIPPING }, { label: "Tax", amount: "2.00", kind: TAX }])"#;
    case.mutation(Admin, field, CHANGED).gives("16.90").keep("dueAmount", "/order/total/amount")
}

fn begin_payment(case: Case) -> Case {
    let field = "orderPaymentBegin(id: $orderId, input: { reference: $unique, graceSeconds: 60 })";
    case.mutation(Admin, field, CHANGED).gives(UNPAID)
}

fn pay(case: Case) -> Case {
    let data = r#"{ "orderId": "$orderId", "reference": "$unique", "amount": "$dueAmount", "currencyCode": "USD" }"#;
    case.webhook("payment.succeeded", data).gives(PAID)
}
