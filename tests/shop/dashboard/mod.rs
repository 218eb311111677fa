//! The dashboard, without JavaScript. `tests/clients/dashboard*.test.js` drive it in Chromium.

mod access;
mod audit_log;
mod audit_search;
mod catalog;
mod catalog_files;
mod draws;
mod instances;
mod numbers;
mod orders;
mod outages;
mod product_details;
mod queues;
mod refunds_due;
mod sale_edits;
mod sale_form;
mod sale_report;
mod seckills;

use crate::support::*;

/// These are all the pages that need no id.
const PAGES: [&str; 16] = [
    "/admin",
    "/admin/seckills",
    "/admin/orders",
    "/admin/orders/all",
    "/admin/orders/refunds",
    "/admin/orders/disputes",
    "/admin/merges",
    "/admin/products",
    "/admin/discounts",
    "/admin/load",
    "/admin/load/operations",
    "/admin/cache",
    "/admin/queues",
    "/admin/audit",
    "/admin/customers",
    "/admin/staff",
];

/// A shop, and an admin's two ways into it. The shop stops when `app` is dropped.
pub struct BackOffice {
    app: TestApp,
    dashboard: Dashboard,
    /// A caller with an API key.
    admin: Client,
}

/// Starts a shop with ten mugs at 9.50.
async fn start() -> BackOffice {
    let app = TestApp::start().await;
    let dashboard = app.dashboard().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    BackOffice { app, dashboard, admin }
}
