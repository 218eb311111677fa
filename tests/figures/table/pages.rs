//! The dashboard's pages and exports.

use super::Case;
use super::carts::a_merge;
use super::operators::an_event;
use super::orders::an_old_order;
use super::payments::{a_dispute, a_late_payment, an_issue};

const WORKBOOK: &str = "PK";

pub fn cases() -> Vec<Case> {
    vec![
        page("/admin", "Overview"),
        page("/admin?range=7d", "Overview").named("week"),
        page("/admin/seckills", "/admin/seckills/0"),
        page("/admin/seckills/$saleId", "$saleSku"),
        page("/admin/seckills/$drawId", "$saleSku").named("draw"),
        page("/admin/seckills/$drawId/tickets", "example"),
        an_old_order()
            .open("/admin/seckills/$drawId/tickets?q=$oldEmail")
            .gives("$oldEmail")
            .named("any-email"),
        page("/admin/orders", "/admin/orders/0"),
        page("/admin/orders/to-ship", "/admin/orders/0"),
        page("/admin/orders/all", "/admin/orders/0"),
        page("/admin/orders/all?status=EXPIRED", "/admin/orders/0").named("expired"),
        an_old_order().open("/admin/orders/all?q=$name").gives("/admin/orders/0").named("any-name"),
        an_old_order().open("/admin/orders/$orderId").gives("$number"),
        a_late_payment().open("/admin/orders/refunds").gives("/admin/orders/refunds/"),
        a_late_payment()
            .open("/admin/orders/refunds?q=$unique")
            .gives("$paymentId")
            .named("search"),
        a_dispute().open("/admin/orders/disputes").gives("/admin/orders/0"),
        an_issue().open("/admin/orders/issues").gives("$issueId"),
        a_merge().open("/admin/merges").gives("$mergeId"),
        a_merge().open("/admin/merges/$mergeId").gives("$sku"),
        an_old_order().open("/admin/customers?q=$oldEmail").gives("$customerId"),
        an_old_order().open("/admin/customers/$customerId").gives("$oldEmail"),
        page("/admin/products", "SKU-0"),
        page("/admin/products?q=$oldName", "SKU-").named("any-name"),
        page("/admin/products?short=true", "Products").named("short"),
        page("/admin/discounts", "Mailing"),
        page("/admin/discounts?q=$oldCode", "$oldCode").named("any"),
        page("/admin/discounts/code?code=$oldCode", "$oldCode"),
        page("/admin/discounts/list?name=Mailing", "OLD-"),
        page("/admin/load?range=7d", "Load"),
        page("/admin/load/operations", "checkout"),
        page("/admin/cache?range=7d", "Cache"),
        page("/admin/queues", "webhook"),
        page("/admin/queues/events", "/admin/queues/events/0"),
        an_event().open("/admin/queues/events/$eventId").gives("$orderId"),
        page("/admin/audit", "Audit"),
        an_old_order().open("/admin/audit?subject=$number").gives("$number").named("any-order"),
        page("/admin/audit?actor=shop", "shop").named("actor"),
        page("/admin/staff", "admin@shop.example"),
        // The dialog cannot be sent while an instance has the webhook's URL.
        page("/admin/queues/webhook/remove", "Remove the webhook?"),
        // An export takes as long as it has rows, and the benchmark `books` times the whole year's.
        Case::new().download("/admin/orders/export", &[("from", "$lastMonth")]).gives("number,id"),
        Case::new()
            .download("/admin/orders/export", &[("from", "$lastMonth"), ("format", "xlsx")])
            .gives(WORKBOOK)
            .named("workbook"),
        Case::new()
            .download("/admin/orders/export", &[("from", "$lastMonth"), ("rows", "lines")])
            .gives("sku")
            .named("lines"),
        Case::new()
            .download("/admin/orders/export", &[("from", "$lastMonth"), ("rows", "payments")])
            .gives("reference")
            .named("payments"),
        Case::new().download("/admin/orders/to-ship/export", &[]).gives("sku"),
        Case::new().download("/admin/seckills/$drawId/tickets/export", &[]).gives("example"),
        an_old_order().download("/admin/customers/$customerId/export", &[]).gives("$customerId"),
    ]
}

fn page(path: &'static str, text: &'static str) -> Case {
    Case::new().open(path).gives(text)
}
