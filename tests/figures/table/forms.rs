//! The dashboard's dialogs and buttons.

use super::accounts::a_buyer;
use super::catalog::{a_code, a_product};
use super::commands::{a_key, a_linked_login, a_login};
use super::operators::an_event;
use super::orders::{a_guests_order, a_paid_order, an_order};
use super::payments::{a_late_payment, a_refund, an_issue, with_payment_id};
use super::sales::{a_paused_sale, a_sale, an_entry};
use super::{Caller, Case, Deed};

pub fn cases() -> Vec<Case> {
    [of_orders(), of_sales(), of_the_catalog(), of_the_system(), of_staff()].concat()
}

fn of_orders() -> Vec<Case> {
    let refund = r#"refundRecord(input: { paymentId: $paymentId, reference: $unique, amount: "10",
        lines: [{ sku: $hotSku, quantity: 1 }] })"#;
    vec![
        an_order().fill_in("/admin/orders/$orderId/extend", &[]),
        an_order().fill_in("/admin/orders/$orderId/cancel", &[]),
        an_order().fill_in("/admin/orders/$orderId/mark-paid", &[("reference", "$unique")]),
        an_order().fill_in("/admin/orders/$orderId/address", &[("name", "$unique")]),
        a_paid_order().fill_in("/admin/orders/$orderId/parcel", &[("reference", "$unique")]),
        an_order().fill_in("/admin/orders/$orderId/note", &[("text", "$unique")]),
        a_guests_order().fill_in("/admin/orders/$orderId/email", &[("email", "right-$email")]),
        with_payment_id(a_paid_order()).fill_in(
            "/admin/orders/payments/$paymentId/refund",
            &[("reference", "$fresh"), ("amount", "10.00"), ("refunded-0", "1")],
        ),
        with_payment_id(a_refund()).fill_in(
            "/admin/orders/payments/$paymentId/units?refund=back-$unique",
            &[("refunded-0", "1")],
        ),
        with_payment_id(a_paid_order()).mutation(Caller::Admin, refund, "").fill_in(
            "/admin/orders/payments/$paymentId/restock?refund=$unique",
            &[("restocked-0", "1")],
        ),
        a_late_payment().fill_in("/admin/orders/refunds/$paymentId", &[]),
        an_issue().fill_in("/admin/orders/issues/$issueId/assign", &[("orderId", "$orderId")]),
        an_issue().fill_in("/admin/orders/issues/$issueId/dismiss", &[]),
        an_issue().fill_in("/admin/orders/issues/dismiss-unmatched", &[]),
        a_buyer().fill_in("/admin/customers/$customerId/erase", &[]),
    ]
}

fn of_sales() -> Vec<Case> {
    vec![
        Case::new().fill_in("/admin/seckills/new?sku=$saleSku&price=5&quantity=2", &[]),
        a_sale().fill_in("/admin/seckills/$ownSaleId/edit", &[("name", "$unique")]),
        a_sale().press("/admin/seckills/$ownSaleId/pause", &[]),
        a_paused_sale().press("/admin/seckills/$ownSaleId/resume", &[]),
        a_sale().fill_in("/admin/seckills/$ownSaleId/end", &[]),
        a_sale().fill_in("/admin/seckills/$ownSaleId/add-stock", &[("quantity", "5")]),
        an_entry().fill_in(
            "/admin/seckills/$drawId/tickets/disqualify?ticket.$ticketId=on",
            &[("reason", "A bot")],
        ),
    ]
}

fn of_the_catalog() -> Vec<Case> {
    let products = Deed::Upload { file: "sku,name,price,stock\n$unique,$oldName,10,5\n" };
    let uploaded_products =
        Case::new().on_dashboard("/admin/products/upload", products).gives("$unique");
    let import = Deed::Confirm { form: "#import form", fields: &[] };
    let codes = Deed::Upload { file: "code\n$unique-1\n$unique-2\n" };
    let uploaded_codes =
        Case::new().on_dashboard("/admin/discounts/upload", codes).gives("2 codes");
    let create =
        Deed::Confirm { form: "form.dialog", fields: &[("name", "$unique"), ("percent", "10")] };
    let a_list = uploaded_codes.clone().on_dashboard("/admin/discounts/list/new", create);
    vec![
        Case::new().fill_in(
            "/admin/products/new",
            &[("sku", "$unique"), ("name", "$oldName"), ("price", "10")],
        ),
        a_product().fill_in("/admin/products/edit?sku=$unique", &[("price", "11")]),
        a_product().fill_in("/admin/products/stock?sku=$unique", &[("delta", "5")]),
        a_product().fill_in("/admin/products/count?sku=$unique", &[("quantity", "9")]),
        uploaded_products.clone(),
        uploaded_products.on_dashboard("/admin/products/import", import),
        Case::new().fill_in("/admin/discounts/code/new", &[("code", "$unique"), ("percent", "10")]),
        a_code().fill_in("/admin/discounts/code/edit?code=$unique", &[("maxUses", "5")]),
        a_code().fill_in("/admin/discounts/code/switch?code=$unique&active=false", &[]),
        uploaded_codes,
        a_list.clone(),
        a_list.fill_in("/admin/discounts/list/switch?name=$unique&active=false", &[]),
    ]
}

fn of_the_system() -> Vec<Case> {
    let a_dead_letter = Case::new().sql(
        r#"INSERT INTO dead_letters (id, queue, body, reason)
           VALUES (gen_random_uuid(), 'merges', '$unique', 'It cannot be read.') RETURNING id::text AS message"#,
    );
    // The event is an old one, so that no worker is delivering it.
    let a_failing_event = Case::new().sql(
        r#"INSERT INTO webhook_deliveries (event_id, attempts, next_attempt_at, last_error)
           SELECT id, 1, now() + interval '1 hour', 'It answered 500.' FROM events
           WHERE id NOT IN (SELECT event_id FROM webhook_deliveries) ORDER BY id LIMIT 1
           RETURNING event_id::text AS "eventId""#,
    );
    vec![
        Case::new().press("/admin/cache/warm", &[]),
        Case::new()
            .query(Caller::Guest, "product(sku: $oldSku)", "sku")
            .fill_in("/admin/cache/evict", &[("sku", "$oldSku")]),
        Case::new().press("/admin/cache/rebuild-filter", &[]),
        a_dead_letter.clone().press("/admin/queues/retry", &[("message", "$message")]),
        a_dead_letter.fill_in("/admin/queues/discard?message=$message", &[]),
        a_failing_event.clone().press("/admin/queues/events/retry", &[("event", "$eventId")]),
        a_failing_event.fill_in("/admin/queues/events/$eventId/discard", &[]),
        an_event().fill_in("/admin/queues/events/$eventId/resend", &[]),
    ]
}

fn of_staff() -> Vec<Case> {
    let signed_in = a_login().on_dashboard("/admin/login", Deed::SignIn).gives("Overview");
    vec![
        signed_in.clone(),
        signed_in.clone().press("/admin/logout", &[]).gives("Sign in"),
        signed_in.fill_in(
            "/admin/staff/own-password",
            &[("currentPassword", "$unique"), ("newPassword", "$fresh")],
        ),
        Case::new().fill_in(
            "/admin/staff/new",
            &[("email", "$email"), ("password", "$unique"), ("scope.read", "on")],
        ),
        a_login().fill_in("/admin/staff/scopes?email=$email", &[("scope.catalog", "on")]),
        a_login().fill_in("/admin/staff/password?email=$email", &[("password", "$fresh")]),
        a_linked_login().fill_in("/admin/staff/unlink?email=$email", &[]),
        a_login().fill_in("/admin/staff/remove?email=$email", &[]),
        Case::new()
            .fill_in("/admin/staff/keys/new", &[("name", "$unique"), ("scope.catalog", "on")])
            .gives("$unique"),
        a_key().fill_in("/admin/staff/keys/revoke?name=$unique", &[]),
    ]
}
