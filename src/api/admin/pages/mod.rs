//! The pages that only read, and their routes.
//!
//! Each page is a struct, which its handler fills, and a template in `templates/admin`.

mod audit;
mod cache;
mod customers;
mod discounts;
mod events;
mod load;
mod merges;
mod operations;
mod orders;
mod overview;
mod payments;
mod products;
mod queues;
mod seckills;
mod staff;
mod to_ship;

use std::sync::Arc;

use axum::{Router, routing::get};

use crate::api::state::AppState;

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/admin", get(overview::show))
        .route("/admin/seckills", get(seckills::list))
        .route("/admin/seckills/{id}", get(seckills::one))
        .route("/admin/seckills/{id}/tickets", get(seckills::tickets::list))
        .route("/admin/orders", get(orders::unpaid))
        .route("/admin/orders/to-ship", get(to_ship::show))
        .route("/admin/orders/all", get(orders::all))
        .route("/admin/orders/refunds", get(payments::refunds))
        .route("/admin/orders/disputes", get(payments::disputes))
        .route("/admin/orders/issues", get(payments::issues))
        .route("/admin/orders/{id}", get(orders::one))
        .route("/admin/merges", get(merges::list))
        .route("/admin/merges/{id}", get(merges::show))
        .route("/admin/customers", get(customers::search))
        .route("/admin/customers/{id}", get(customers::show))
        .route("/admin/products", get(products::list))
        .route("/admin/discounts", get(discounts::all))
        .route("/admin/discounts/code", get(discounts::code))
        .route("/admin/discounts/list", get(discounts::list))
        .route("/admin/load", get(load::show))
        .route("/admin/load/operations", get(operations::show))
        .route("/admin/cache", get(cache::show))
        .route("/admin/queues", get(queues::show))
        .route("/admin/queues/events", get(events::list))
        .route("/admin/queues/events/{id}", get(events::one))
        .route("/admin/audit", get(audit::list))
        .route("/admin/staff", get(staff::show))
}
