//! The scope that an API key needs for each GraphQL root field, and that a dashboard login needs
//! for each page and action.
//!
//! What is not listed here is refused, and fails the test
//! `every_field_page_and_action_has_a_scope`. Personal data within a field or a page is a separate
//! matter: see `Scopes::see_personal_data`.

use crate::{
    common::error::{Error, Result},
    domain::account::{Scope, Scopes},
};

#[rustfmt::skip]
const TABLE: &[(Scope, &[&str])] = &[
    (Scope::Read, &[
        "stockLevel", "stockLevels", "order", "allOrders", "payments", "orderCountdown",
        "/admin/load", "/admin/load/operations", "seckillTickets", "/admin/seckills/{id}/tickets",
        "/admin", "/admin/seckills", "/admin/seckills/{id}", "/admin/merges", "/admin/merges/{id}",
        "/admin/orders", "/admin/orders/all", "/admin/orders/refunds", "/admin/orders/disputes",
        "paymentIssues", "/admin/orders/issues", "/admin/orders/to-ship",
        "/admin/orders/{id}", "/admin/customers/{id}", "/admin/products", "/admin/cache",
        "events", "/admin/queues/events", "/admin/queues/events/{id}",
        "/admin/queues", "/admin/audit", "/admin/staff", "/admin/staff/own-password", "/admin/logout",
    ]),
    // These are public or meant for shoppers. An API key can do no more with them than a guest can.
    (Scope::Read, &[
        "serverTime", "product", "products", "seckill", "seckills", "seckillStock",
        "viewer", "signUp", "signIn", "signOut", "passwordChange", "orders", "ordersUpdated", "checkout",
        "cart", "cartUpdated", "cartCreate", "cartLinesAdd", "cartLinesUpdate", "cartLinesRemove", "cartClear",
        "cartDiscountCodeSet",
        "cartMerge", "cartMergeStart", "cartMergeAccept", "cartMergeDecline", "cartMergeUndo",
        "undoableCartMerges", "cartAttributesSet", "cartCurrencySet", "cartRestore",
        "orderClaim",
        "seckillTicket", "seckillBuy", "seckillWaitlistJoin", "seckillWaitlistLeave", "seckillEnter",
        "seckillWithdraw", "seckillMyTicket", "mySeckills",
        "/admin/login", "/admin/login/oidc", "/admin/login/oidc/callback", "/admin/", "/admin/{*unknown}",
    ]),
    (Scope::Catalog, &[
        "discountCode", "discountCodesUpsert", "/admin/discounts", "/admin/discounts/upload",
        "/admin/discounts/code", "/admin/discounts/code/new", "/admin/discounts/code/edit",
        "/admin/discounts/code/switch",
        "/admin/discounts/list", "/admin/discounts/list/new", "/admin/discounts/list/switch",
        "productsUpsert", "productDelete", "stockAdjust", "stockSet",
        "/admin/products/new", "/admin/products/edit", "/admin/products/stock", "/admin/products/count",
        "/admin/products/upload", "/admin/products/import",
    ]),
    (Scope::Seckills, &[
        "seckillCreate", "seckillUpdate", "seckillPause", "seckillResume", "seckillEnd", "seckillAddStock",
        "/admin/seckills/new", "/admin/seckills/{id}/edit", "/admin/seckills/{id}/pause",
        "/admin/seckills/{id}/resume", "/admin/seckills/{id}/end", "/admin/seckills/{id}/add-stock",
        "seckillDisqualify", "/admin/seckills/{id}/tickets/disqualify",
    ]),
    (Scope::Orders, &[
        "orderShippingAddressSet", "orderCancel", "orderExtend", "orderAdjustmentsSet",
        "orderPaymentBegin", "orderPaymentAbort", "orderPaySandbox", "orderMarkPaid",
        "paymentMarkRefunded", "refundRecord", "paymentAssign", "paymentIssueDismiss",
        "orderNoteAdd", "orderEmailSet", "/admin/orders/{id}/note", "/admin/orders/{id}/email",
        "fulfillmentRecord", "/admin/orders/{id}/parcel", "/admin/orders/to-ship/export",
        "/admin/orders/export", "/admin/orders/{id}/extend", "/admin/orders/{id}/cancel",
        "/admin/orders/{id}/mark-paid", "/admin/orders/{id}/address",
        "/admin/orders/payments/{id}/refund", "/admin/orders/refunds/{id}",
        "/admin/orders/payments/{id}/units", "/admin/orders/payments/{id}/restock",
        "/admin/orders/issues/{id}/assign", "/admin/orders/issues/{id}/dismiss",
        "/admin/orders/issues/dismiss-unmatched", "/admin/seckills/{id}/tickets/export",
    ]),
    (Scope::Customers, &[
        "customers", "customerExport", "customerErase",
        "/admin/customers", "/admin/customers/{id}/export", "/admin/customers/{id}/erase",
    ]),
    (Scope::System, &[
        "/admin/cache/warm", "/admin/cache/evict", "/admin/cache/rebuild-filter",
        "/admin/queues/retry", "/admin/queues/discard",
        "/admin/queues/events/retry", "/admin/queues/events/{id}/discard",
        "eventResend", "/admin/queues/events/{id}/resend", "/admin/queues/webhook/remove",
        "/admin/staff/new", "/admin/staff/scopes", "/admin/staff/password", "/admin/staff/remove",
        "/admin/staff/unlink", "/admin/staff/keys/new", "/admin/staff/keys/revoke",
    ]),
];

/// Fails unless `scopes` allow a root field or a route. Pass a route as its pattern in the router,
/// such as `/admin/orders/{id}`.
pub fn check(scopes: Scopes, field_or_route: &str) -> Result<()> {
    match TABLE.iter().find(|(_, listed)| listed.contains(&field_or_route)) {
        Some((scope, _)) => scopes.require(*scope),
        None => Err(Error::internal(format!("{field_or_route} has no scope in api/scopes.rs"))),
    }
}
