//! Who may call what: every root field, as a guest, another customer, an admin and the owner.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};

use super::Types;
use crate::support::*;

// What a caller gets: a value, null, a GraphQL error, or an entry in `userErrors`.
const YES: &str = "a value";
const NULL: &str = "null";
const SIGN_IN: &str = "UNAUTHENTICATED";
const FORBIDDEN: &str = "FORBIDDEN";
const NOT_FOUND: &str = "NOT_FOUND";

/// What each kind of caller gets from one field. The owner owns what the call names, and the other
/// customer does not.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Access<T = &'static str> {
    guest: T,
    other: T,
    admin: T,
    owner: T,
}

const fn all_get(result: &'static str) -> Access {
    Access { guest: result, other: result, admin: result, owner: result }
}

const ANYONE: Access = all_get(YES);
const CUSTOMERS: Access = Access { guest: SIGN_IN, other: YES, admin: FORBIDDEN, owner: YES };
const ADMINS: Access = Access { guest: SIGN_IN, other: FORBIDDEN, admin: YES, owner: FORBIDDEN };
const OWNER_READS: Access = Access { other: NULL, ..CUSTOMERS };
const OWNER_ACTS: Access = Access { other: NOT_FOUND, ..CUSTOMERS };
const OWNER_OR_ADMIN_ACTS: Access = Access { admin: YES, ..OWNER_ACTS };

// In these tables each `$name` is replaced from the `Scene`.
const QUERIES: &[(&str, Access)] = &[
    ("serverTime", ANYONE),
    ("product(sku: $sku)", ANYONE),
    ("products", ANYONE),
    ("stockLevel(sku: $sku)", ADMINS),
    ("stockLevels(skus: [$sku])", ADMINS),
    ("discountCode(code: $sku)", Access { admin: NULL, ..ADMINS }),
    ("cart", ANYONE),
    ("viewer", Access { guest: NULL, admin: NULL, ..ANYONE }),
    ("cartMerge(id: $offer)", OWNER_READS),
    ("undoableCartMerges", CUSTOMERS),
    ("order(id: $order)", Access { admin: YES, ..OWNER_READS }),
    ("orders", CUSTOMERS),
    ("allOrders", ADMINS),
    ("payments(status: REFUND_DUE)", ADMINS),
    ("paymentIssues", ADMINS),
    ("seckill(id: $sale)", ANYONE),
    ("seckills", ANYONE),
    ("mySeckills", CUSTOMERS),
    ("seckillTicket(id: $ticket)", OWNER_READS),
    ("seckillTickets(id: $sale)", ADMINS),
    ("events", ADMINS),
    ("customers(email: $email)", ADMINS),
    ("customerExport(id: $customer)", ADMINS),
];

const MUTATIONS: &[(&str, Access)] = &[
    (r#"signUp(email: $email, password: "long enough")"#, ANYONE),
    (r#"signIn(email: $email, password: "long enough")"#, all_get("INVALID_CREDENTIALS")),
    ("signOut", ANYONE),
    // These customers have the shop's JWT, and so no password.
    (
        r#"passwordChange(currentPassword: "a", newPassword: "b")"#,
        Access { guest: SIGN_IN, ..all_get(FORBIDDEN) },
    ),
    ("cartCreate", ANYONE),
    ("cartLinesAdd(lines: [{ sku: $sku }])", ANYONE),
    (
        "cartLinesUpdate(lines: [{ sku: $sku, quantity: 2 }])",
        Access { owner: YES, ..all_get(NOT_FOUND) },
    ),
    ("cartLinesRemove(skus: [$sku])", ANYONE),
    ("cartClear", ANYONE),
    ("cartDiscountCodeSet(code: null)", ANYONE),
    ("cartAttributesSet(attributes: [])", ANYONE),
    (r#"cartCurrencySet(currencyCode: "USD")"#, ANYONE),
    ("cartRestore", all_get("INVALID_STATE")),
    ("cartMergeStart", CUSTOMERS),
    ("cartMergeAccept(id: $offer)", OWNER_ACTS),
    ("cartMergeDecline(id: $offer)", OWNER_ACTS),
    ("cartMergeUndo(id: $offer)", Access { owner: "INVALID_STATE", ..OWNER_ACTS }),
    (r#"checkout(input: { idempotencyKey: "k" })"#, Access { other: "CART_EMPTY", ..CUSTOMERS }),
    (
        r#"orderShippingAddressSet(id: $order,
            address: { name: "A", lines: ["1 High St"], city: "Leeds", countryCode: "GB" })"#,
        OWNER_OR_ADMIN_ACTS,
    ),
    // This shop has no guest checkout, and so no order token.
    ("orderClaim(orderToken: $sku)", Access { owner: NOT_FOUND, ..OWNER_ACTS }),
    ("orderCancel(id: $order)", OWNER_OR_ADMIN_ACTS),
    ("orderPaySandbox(id: $order)", OWNER_OR_ADMIN_ACTS),
    ("orderExtend(id: $order, seconds: 60)", ADMINS),
    (r#"orderNoteAdd(id: $order, text: "Rang")"#, ADMINS),
    // This order is an account's.
    ("orderEmailSet(id: $order, email: $email)", Access { admin: "INVALID_STATE", ..ADMINS }),
    ("orderAdjustmentsSet(id: $order, adjustments: [])", ADMINS),
    (r#"orderMarkPaid(id: $order, amount: "9.50", reference: $sku)"#, ADMINS),
    (r#"orderPaymentBegin(id: $order, input: { reference: $sku, requireAddress: false })"#, ADMINS),
    (r#"orderPaymentAbort(id: $order, reference: "page")"#, ADMINS),
    ("paymentMarkRefunded(id: $payment)", ADMINS),
    // Only a provider's webhook can cause an unmatched payment, and this shop has none.
    ("paymentAssign(reference: $sku, orderId: $order)", Access { admin: NOT_FOUND, ..ADMINS }),
    ("paymentIssueDismiss(id: $payment)", Access { admin: NOT_FOUND, ..ADMINS }),
    (r#"refundRecord(input: { paymentId: $payment, reference: $sku, amount: "1" })"#, ADMINS),
    // This order is unpaid.
    (
        "fulfillmentRecord(input: { orderId: $order, reference: $sku })",
        Access { admin: "INVALID_STATE", ..ADMINS },
    ),
    ("seckillBuy(id: $sale)", Access { owner: "ALREADY_PARTICIPATED", ..CUSTOMERS }),
    ("seckillWaitlistJoin(id: $sale)", Access { owner: "ALREADY_PARTICIPATED", ..CUSTOMERS }),
    ("seckillWaitlistLeave(id: $sale)", Access { owner: "INVALID_STATE", ..CUSTOMERS }),
    // This sale is not a draw.
    (
        "seckillEnter(id: $sale)",
        Access { other: "INVALID_STATE", owner: "INVALID_STATE", ..CUSTOMERS },
    ),
    (
        "seckillWithdraw(id: $sale)",
        Access { other: "INVALID_STATE", owner: "INVALID_STATE", ..CUSTOMERS },
    ),
    (
        r#"seckillDisqualify(id: $sale, ticketIds: [$ticket], reason: "Bot")"#,
        Access { admin: "INVALID_STATE", ..ADMINS },
    ),
    (
        r#"seckillCreate(input: { sku: $sku, price: "1", quantity: 1,
            startsAt: "2100-01-01T00:00:00Z", endsAt: "2100-01-02T00:00:00Z" })"#,
        ADMINS,
    ),
    (r#"seckillUpdate(id: $sale, input: { name: "Renamed" })"#, ADMINS),
    ("seckillPause(id: $sale)", ADMINS),
    ("seckillResume(id: $sale)", ADMINS),
    ("seckillEnd(id: $sale)", ADMINS),
    ("seckillAddStock(id: $sale, quantity: 1)", ADMINS),
    (r#"productsUpsert(products: [{ sku: $sku, name: "Renamed", price: "1" }])"#, ADMINS),
    (r#"discountCodesUpsert(codes: [{ code: $sku, percent: "10" }])"#, ADMINS),
    ("productDelete(sku: $sku)", ADMINS),
    ("stockAdjust(sku: $sku, delta: 1)", ADMINS),
    ("stockSet(counts: [{ sku: $sku, quantity: 5 }])", ADMINS),
    // An order's id names no event.
    ("eventResend(id: $order)", Access { admin: NOT_FOUND, ..ADMINS }),
    // This customer has an unpaid order.
    ("customerErase(id: $customer)", Access { admin: "INVALID_STATE", ..ADMINS }),
];

const SUBSCRIPTIONS: &[(&str, Access)] = &[
    ("cartUpdated", ANYONE),
    ("orderCountdown(id: $order)", OWNER_OR_ADMIN_ACTS),
    ("ordersUpdated", CUSTOMERS),
    ("seckillStock(id: $sale)", ANYONE),
    ("seckillMyTicket(id: $sale)", OWNER_READS),
    ("seckillTicket(id: $ticket)", OWNER_ACTS),
];

/// A product, and a customer who owns one of everything.
pub struct Scene {
    pub owner: Client,
    pub sku: String,
    /// The ids of what the owner owns, by the `$name` that stands for each in the tables.
    ids: BTreeMap<&'static str, String>,
}

impl Scene {
    pub async fn set(app: &TestApp) -> Self {
        let admin = app.admin().await;
        let owner = app.customer();
        let guest = app.guest();
        let sku = unique("sku");
        admin.create_product(&sku, "9.50", 1_000).await;
        let sale = admin.create_seckill(&sku, 10).await;
        let ticket = owner.win(sale.id()).await;
        let order = owner.place_order(&[(&sku, 1)]).await;
        let underpay = r#"mutation($id: ID!, $reference: String!) {
            orderMarkPaid(id: $id, amount: "1", reference: $reference) { order { payments { id } } } }"#;
        let underpaid =
            admin.call(underpay, json!({ "id": order.id(), "reference": unique("r") })).await;

        owner.fill_cart(&[(&sku, 1)]).await;
        guest.fill_cart(&[(&sku, 1)]).await;
        let owner = owner.with_guest_token(&guest.guest_token().unwrap());
        let offer = owner.call("mutation { cartMergeStart { cartMerge { id } } }", json!({})).await;
        let customer = owner.viewer().await;
        let ids = [
            ("$customer", &customer),
            ("$sale", &sale),
            ("$ticket", &ticket),
            ("$order", &order),
            ("$payment", &underpaid["order"]["payments"][0]),
            ("$offer", &offer["cartMerge"]),
        ];
        Self { ids: ids.map(|(name, thing)| (name, thing.id().to_owned())).into(), owner, sku }
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.ids.values().map(String::as_str)
    }

    fn fill_in(&self, call: &str) -> String {
        let mut values = self.ids.clone();
        values.insert("$sku", self.sku.clone());
        values.insert("$email", unique("a") + "@example.com");
        values
            .iter()
            .fold(call.to_owned(), |call, (name, value)| call.replace(name, &format!("{value:?}")))
    }
}

/// Runs steps that each set a [`Scene`], a few at a time. A scene is a dozen writes, some of which
/// take turns, so with all at once the last would wait until they got UNAVAILABLE for that alone.
pub async fn each_in_its_scene<F: Future>(steps: impl Iterator<Item = F>) -> Vec<F::Output> {
    stream::iter(steps).buffered(4).collect().await
}

fn name_of(call: &str) -> &str {
    call.split('(').next().unwrap()
}

/// Makes one call of `field`, and names what the caller got as the tables do.
async fn result_of(
    caller: &Client,
    root: &str,
    call: &str,
    field: &Value,
    types: &Types,
) -> String {
    let selection = match types.resolve(&field["type"])["fields"].as_array() {
        Some(fields) if fields.iter().any(|it| it["name"] == "userErrors") => {
            "{ userErrors { code } }"
        }
        Some(_) => "{ __typename }",
        None => "",
    };
    let document = format!("{} {{ it: {call} {selection} }}", root.to_lowercase());
    let result = if root == "Subscription" {
        caller.subscribe(&document, json!({})).await.socket.receive().await.unwrap()["payload"]
            .take()
    } else {
        caller.send(&document, json!({})).await.body
    };
    // A subscription that is refused has no event in which its field could be null.
    let nullable = field["type"]["kind"] != "NON_NULL" && root != "Subscription";
    assert!(!nullable || result["data"].is_object(), "{call} nulled its parent: {result}");

    let value = &result["data"]["it"];
    let error = result["errors"][0]["extensions"]["code"].as_str();
    let refusal = value["userErrors"][0]["code"].as_str();
    error.or(refusal).unwrap_or(if value.is_null() { NULL } else { YES }).to_owned()
}

/// Checks one root's table, and gives a line for each row that does not hold.
async fn check(app: &TestApp, root: &str, table: &[(&str, Access)]) -> Vec<String> {
    let types = Types::of(&app.guest()).await;
    let shared = Scene::set(app).await;
    let rows = types.fields(root).iter().map(async |field| {
        let name = field["name"].text();
        let Some((call, expected)) = table.iter().find(|(call, _)| name_of(call) == name) else {
            return Some(format!("{root}.{name} has no row"));
        };
        let scene = if root == "Mutation" { &Scene::set(app).await } else { &shared };
        let guest = app.guest();
        guest.call("mutation { cartCreate { cart { guestToken } } }", json!({})).await;
        let other = app.customer();
        let admin = app.admin().await;
        let ask = async |caller: &Client| {
            result_of(caller, root, &scene.fill_in(call), field, &types).await
        };
        // The order matters, since the admin's or the owner's call may use up what it acts on.
        let found = Access {
            guest: ask(&guest).await,
            other: ask(&other).await,
            admin: ask(&admin).await,
            owner: ask(&scene.owner).await,
        };
        let expected = Access {
            guest: expected.guest.to_owned(),
            other: expected.other.to_owned(),
            admin: expected.admin.to_owned(),
            owner: expected.owner.to_owned(),
        };
        (found != expected)
            .then(|| format!("{root}.{name}: expected {expected:?}, found {found:?}"))
    });
    let faults = Vec::from_iter(each_in_its_scene(rows).await.into_iter().flatten());
    assert!(table.len() <= types.fields(root).len(), "a row of {root} has no field");
    faults
}

#[tokio::test]
async fn every_root_field_gives_each_kind_of_caller_what_the_table_says() {
    let app = TestApp::start().await;
    let mut faults = check(&app, "Query", QUERIES).await;
    faults.extend(check(&app, "Mutation", MUTATIONS).await);
    faults.extend(check(&app, "Subscription", SUBSCRIPTIONS).await);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Which scope a mutation needs, by the start of its name.
const SCOPES: [(&str, &[&str]); 5] = [
    ("catalog", &["product", "stock", "discount"]),
    ("seckills", &["seckill"]),
    ("orders", &["order", "payment", "refund", "fulfillment"]),
    ("customers", &["customer"]),
    ("system", &["event"]),
];

/// Two API keys for one scope: one has only that scope, and one has every other.
struct Keys {
    with_scope: Client,
    with_all_others: Client,
}

#[tokio::test]
async fn a_key_needs_a_fields_own_scope_and_no_other() {
    let app = TestApp::start().await;
    let types = Types::of(&app.guest()).await;
    let scene = Scene::set(&app).await;
    let reader = app.admin_with("read").await;
    let mut keys = Vec::new();
    for (scope, _) in SCOPES {
        let others = SCOPES.map(|(other, _)| if other == scope { "read" } else { other }).join(",");
        keys.push(Keys {
            with_scope: app.admin_with(scope).await,
            with_all_others: app.admin_with(&others).await,
        });
    }

    for (root, table) in
        [("Query", QUERIES), ("Subscription", SUBSCRIPTIONS), ("Mutation", MUTATIONS)]
    {
        // These are the fields that a key may call and a guest may not.
        for (call, _) in
            table.iter().filter(|(_, access)| access.guest == SIGN_IN && access.admin != FORBIDDEN)
        {
            let field = types.fields(root).iter().find(|it| it["name"] == name_of(call)).unwrap();
            let call = &scene.fill_in(call);
            let is_open_to_readers = !call.starts_with("customer") && !call.starts_with("discount");
            if root != "Mutation" && is_open_to_readers {
                assert_eq!(result_of(&reader, root, call, field, &types).await, YES, "{call}");
                continue;
            }
            let owns = |starts: &[&str]| starts.iter().any(|start| call.starts_with(start));
            let Keys { with_scope, with_all_others } =
                &keys[SCOPES.iter().position(|(_, starts)| owns(starts)).unwrap()];
            assert_eq!(
                result_of(with_all_others, root, call, field, &types).await,
                FORBIDDEN,
                "{call}"
            );
            assert_ne!(result_of(with_scope, root, call, field, &types).await, FORBIDDEN, "{call}");
        }
    }

    let aliased = r#"mutation { product: productDelete(sku: "MUG") { __typename } }"#;
    let refused = reader.send(aliased, json!({})).await;
    assert_eq!(refused.body["errors"][0]["message"], "This needs the scope catalog.");
}
