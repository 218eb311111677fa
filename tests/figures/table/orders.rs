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
pub const PAYMENT: &str = r#"{ "orderId": "$orderId", "reference": "$unique", "amount": "$dueAmount", "currencyCode": "USD" }"#;
const UNPAID: &str = r#""status":"PENDING_PAYMENT""#;
const PAID: &str = r#""status":"PAID""#;

pub fn cases() -> Vec<Case> {
    vec![
        an_order(),
        guest_checkout(CHANGED).named("guest"),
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
        place_order(Case::new().with("subject", "$oldSubject").mutation(Customer, "cartClear", ""))
            .named("regular"),
        Case::new()
            .with("subject", "$oldSubject")
            .query(Customer, "orders", LIST)
            .gives("PAID")
            .named("regular"),
        an_old_order()
            .query(Admin, "order(id: $orderId)", ORDER_PAGE)
            .gives("$orderId")
            .named("any"),
        a_guests_order()
            .mutation(Customer, "orderClaim(orderToken: $orderToken)", CHANGED)
            .gives(UNPAID),
        a_guests_order()
            .with("rightEmail", "right-$email")
            .mutation(
                Admin,
                "orderEmailSet(id: $orderId, email: $rightEmail)",
                "order { customer { email } }",
            )
            .gives("$rightEmail"),
        an_order().mutation(Admin, "orderExtend(id: $orderId, seconds: 60)", CHANGED).gives(UNPAID),
        an_order()
            .mutation(
                Admin,
                "orderNoteAdd(id: $orderId, text: $unique)",
                "order { notes { text } }",
            )
            .gives("$unique"),
        begin_payment(an_order())
            .mutation(
                Admin,
                "orderPaymentAbort(id: $orderId, reference: $unique)",
                "order { paymentAttempt { reference } }",
            )
            .gives(r#""paymentAttempt":null"#),
        an_order().mutation(Customer, "orderPaySandbox(id: $orderId)", CHANGED).gives(PAID),
        a_paid_order()
            .mutation(
                Admin,
                "fulfillmentRecord(input: { orderId: $orderId, reference: $unique })",
                "order { fulfillmentStatus }",
            )
            .gives("FULFILLED"),
        an_order().subscription(Customer, "ordersUpdated", "id status").gives("$orderId"),
        an_order()
            .subscription(Customer, "orderCountdown(id: $orderId)", "status remainingSeconds")
            .gives(UNPAID),
        Case::new().query(Admin, "allOrders(first: 100)", LIST).gives(r#""hasNextPage":true"#),
        listed("allOrders(first: 100, status: EXPIRED)").named("expired"),
        listed("allOrders(first: 100, fulfillmentStatus: DUE)").named("due"),
        listed("allOrders(first: 100, updatedFrom: $createdAt)").named("changed"),
        listed("allOrders(first: 100, customerId: $customerId)").named("customer"),
        listed("allOrders(search: $number)").named("any-number"),
        listed("allOrders(search: $oldEmail)").named("any-email"),
        listed("allOrders(search: $name)").named("any-name"),
        listed("allOrders(search: $postcode)").named("any-postcode"),
        listed("allOrders(search: $phone)").named("any-phone"),
        an_old_order()
            .query(Admin, "allOrders(search: $surname, status: EXPIRED)", LIST)
            .gives("nodes")
            .named("any-name-expired"),
    ]
}

/// Picks one of the orders of `history.sql`.
pub fn an_old_order() -> Case {
    Case::new().sql(
        r#"SELECT orders.id::text AS "orderId", number::text, customer_id::text AS "customerId", email AS "oldEmail",
               to_json(orders.created_at) #>> '{}' AS "createdAt", shipping_address ->> 'name' AS name,
               split_part(shipping_address ->> 'name', ' ', 2) AS surname,
               shipping_address ->> 'postalCode' AS postcode, shipping_address ->> 'phone' AS phone
           FROM orders JOIN customers ON customers.id = customer_id
           WHERE orders.id = lpad(to_hex($old), 32, '0')::uuid"#,
    )
}

/// The list must have an order in it.
fn listed(field: &'static str) -> Case {
    an_old_order().query(Admin, field, LIST).gives(r#""number""#)
}

pub fn a_paid_order() -> Case {
    pay(an_order())
}

fn guest_checkout(selection: &'static str) -> Case {
    add_to_cart(Case::new(), Guest)
        .keep("guestToken", "/cart/guestToken")
        .mutation(Guest, "checkout(input: { idempotencyKey: $fresh, email: $email })", selection)
        .gives(UNPAID)
}

pub fn a_guests_order() -> Case {
    guest_checkout("order { id status } orderToken")
        .keep("orderId", "/order/id")
        .keep("orderToken", "/orderToken")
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
    case.webhook("payment.succeeded", PAYMENT).gives(PAID)
}
