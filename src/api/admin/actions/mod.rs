//! The dashboard's forms and buttons, and their routes.
//!
//! An action holds no rule of the shop. It reads its form, calls the same function in `domain` that
//! the GraphQL mutation calls, and reports what came of it.

mod address;
mod cache;
mod catalog_file;
mod customers;
mod discounts;
mod events;
mod export;
mod orders;
mod parcels;
mod payment_issues;
mod product_details;
mod products;
mod queues;
mod refund_lines;
mod refund_units;
mod refunds;
mod seckills;
mod staff;
mod stock;
mod support;
mod tickets;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    handler::Handler,
    routing::{MethodFilter, MethodRouter, on, post},
};
use tower_http::timeout::RequestBodyDeadlineLayer;

use super::input::MAX_UPLOAD_MIB;
use crate::api::state::AppState;

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/admin/orders/export", dialog(export::download))
        .route("/admin/orders/to-ship/export", dialog(export::to_ship))
        .route("/admin/orders/{id}/extend", dialog(orders::extend))
        .route("/admin/orders/{id}/cancel", dialog(orders::cancel))
        .route("/admin/orders/{id}/mark-paid", dialog(orders::mark_paid))
        .route("/admin/orders/{id}/address", dialog(address::edit))
        .route("/admin/orders/{id}/parcel", dialog(parcels::record))
        .route("/admin/orders/{id}/note", dialog(support::add_note))
        .route("/admin/orders/{id}/email", dialog(support::set_email))
        .route("/admin/orders/payments/{id}/refund", dialog(refunds::record))
        .route("/admin/orders/payments/{id}/units", dialog(refund_units::name_units))
        .route("/admin/orders/payments/{id}/restock", dialog(refund_units::restock))
        .route("/admin/orders/refunds/{id}", dialog(refunds::mark_refunded))
        .route("/admin/orders/issues/{id}/assign", dialog(payment_issues::assign))
        .route("/admin/orders/issues/{id}/dismiss", dialog(payment_issues::dismiss))
        .route("/admin/orders/issues/dismiss-unmatched", dialog(payment_issues::dismiss_unmatched))
        .route("/admin/seckills/new", dialog(seckills::create))
        .route("/admin/seckills/{id}/edit", dialog(seckills::edit))
        .route("/admin/seckills/{id}/pause", post(seckills::pause))
        .route("/admin/seckills/{id}/resume", post(seckills::resume))
        .route("/admin/seckills/{id}/end", dialog(seckills::end))
        .route("/admin/seckills/{id}/add-stock", dialog(seckills::add_stock))
        .route("/admin/seckills/{id}/tickets/export", dialog(tickets::export))
        .route("/admin/seckills/{id}/tickets/disqualify", dialog(tickets::disqualify))
        .route("/admin/products/new", dialog(products::create))
        .route("/admin/products/edit", dialog(products::edit))
        .route("/admin/products/stock", dialog(stock::adjust))
        .route("/admin/products/count", dialog(stock::count))
        .route("/admin/products/import", dialog(catalog_file::import))
        .route("/admin/discounts/code/new", dialog(discounts::code::create))
        .route("/admin/discounts/code/edit", dialog(discounts::code::edit))
        .route("/admin/discounts/code/switch", dialog(discounts::code::switch))
        .route("/admin/discounts/list/new", dialog(discounts::list::create))
        .route("/admin/discounts/list/switch", dialog(discounts::list::switch))
        .route("/admin/cache/warm", post(cache::warm_up))
        .route("/admin/cache/evict", dialog(cache::evict))
        .route("/admin/cache/rebuild-filter", post(cache::rebuild_filter))
        .route("/admin/queues/retry", post(queues::retry_message))
        .route("/admin/queues/discard", dialog(queues::discard_message))
        .route("/admin/queues/events/retry", post(events::retry))
        .route("/admin/queues/events/{id}/discard", dialog(events::discard))
        .route("/admin/queues/events/{id}/resend", dialog(events::resend))
        .route("/admin/queues/webhook/remove", dialog(events::remove_webhook))
        .route("/admin/customers/{id}/export", dialog(customers::export))
        .route("/admin/customers/{id}/erase", dialog(customers::erase))
        .route("/admin/staff/new", dialog(staff::create))
        .route("/admin/staff/scopes", dialog(staff::set_scopes))
        .route("/admin/staff/password", dialog(staff::reset_password))
        .route("/admin/staff/own-password", dialog(staff::change_own_password))
        .route("/admin/staff/unlink", dialog(staff::unlink))
        .route("/admin/staff/remove", dialog(staff::remove))
        .route("/admin/staff/keys/new", dialog(staff::create_key))
        .route("/admin/staff/keys/revoke", dialog(staff::revoke_key))
}

/// Uploads have a router of their own, because their bodies may be larger than any other and take
/// longer to arrive.
pub fn upload_route() -> Router<Arc<AppState>> {
    const MULTIPART_OVERHEAD_BYTES: usize = 4_096;
    let size_limit = DefaultBodyLimit::max((MAX_UPLOAD_MIB << 20) + MULTIPART_OVERHEAD_BYTES);
    let deadline = RequestBodyDeadlineLayer::new(Duration::from_secs(100));
    Router::new()
        .route("/admin/products/upload", dialog(catalog_file::upload))
        .route("/admin/discounts/upload", dialog(discounts::list::upload))
        .layer((size_limit, deadline))
}

/// Sends both the GET that shows a dialog and the POST that carries it out to one handler.
fn dialog<T: 'static>(handler: impl Handler<T, Arc<AppState>>) -> MethodRouter<Arc<AppState>> {
    on(MethodFilter::GET.or(MethodFilter::POST), handler)
}
