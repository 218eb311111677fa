//! Pausing, resuming, ending and restocking sales.
//!
//! `schedule` creates and edits sales. `terms` and `items` build its form, `changes` reads the
//! submitted form, `warnings` asks the admin to confirm likely mistakes, and `banner` says what was
//! saved.

mod banner;
mod changes;
mod items;
mod schedule;
mod terms;
mod warnings;

use axum::response::Response;

pub use self::schedule::{create, edit};
use crate::{
    api::admin::prelude::*,
    common::error::Server,
    domain::{
        audit_log::Action,
        seckill::{Item, Restock, Sale, SaleSummary},
    },
};

fn page_of(sale: &Sale) -> String {
    format!("/admin/seckills/{}", sale.id)
}

fn is_redis_down(request: &AdminRequest) -> bool {
    request.down().contains(&Server::Redis) || request.app.redis.is_down()
}

/// Returns a warning if Redis is down: the change is saved in Postgres, but takes effect only once
/// the reconciler has copied it to Redis.
fn caveat_not_yet_in_redis(request: &AdminRequest) -> Option<&'static str> {
    is_redis_down(request)
        .then_some("Redis is not answering, so this is not in force until it is back.")
}

/// Returns a warning if Redis is down when a sale is paused or ended. Redis may go on admitting
/// buyers, but Postgres refuses their orders.
fn caveat_redis_may_still_admit(request: &AdminRequest) -> Option<&'static str> {
    is_redis_down(request).then_some(
        "Redis is not answering, so it may still admit buyers. None of them gets an order, nor does a ticket that was still queued.",
    )
}

pub async fn pause(request: AdminRequest) -> Response {
    let act = async {
        let sale = request.app.seckills.pause(&request.actor(), request.id()).await?;
        let report = ActionReport::done(format!("Paused the sale of {}.", sale.label()))
            .with_caveat(caveat_redis_may_still_admit(&request))
            .if_unchanged("The sale was paused already")
            .if_unchanged_say_who_did(sale.id, &[Action::SalePaused]);
        request.report(report, request.back()).await
    };
    request.run_action(act).await
}

pub async fn resume(request: AdminRequest) -> Response {
    let act = async {
        let sale = request.app.seckills.resume(&request.actor(), request.id()).await?;
        let report = ActionReport::done(format!("Resumed the sale of {}.", sale.label()))
            .with_caveat(caveat_not_yet_in_redis(&request))
            .if_unchanged("The sale was resumed already")
            .if_unchanged_say_who_did(sale.id, &[Action::SaleResumed]);
        request.report(report, request.back()).await
    };
    request.run_action(act).await
}

pub async fn end(request: AdminRequest) -> Reply {
    let SaleSummary { sale, title, .. } = request.app.seckills.summary(request.id()).await?;
    let page = page_of(&sale);
    let effect = if sale.owes_draw() && sale.starts_at <= request.now {
        "Its entries are sealed, so the draw is still made and published. The winners get no orders, \
         and everybody who checks the draw is told so."
    } else if sale.awaits_draw() {
        "There will be no draw, and every entry is turned away."
    } else {
        "Buyers who are already admitted still get their orders. The waitlist is turned away."
    };
    let dialog = Dialog::new(&request, format!("End the sale of {title}?"), "End sale", &page)
        .about(format!("{effect} Unsold units return to their products. This cannot be undone."))
        .destructive();
    let act = async {
        request.app.seckills.end(&request.actor(), sale.id).await?;
        let report = ActionReport::done(format!("Ended the sale of {}.", sale.label()))
            .with_caveat(caveat_redis_may_still_admit(&request))
            .if_unchanged("The sale had ended already")
            .if_unchanged_say_who_did(sale.id, &[Action::SaleEnded]);
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

pub async fn add_stock(request: AdminRequest) -> Reply {
    let SaleSummary { sale, title, .. } = request.app.seckills.summary(request.id()).await?;
    let page = page_of(&sale);
    let products = request.app.seckills.products_of(&sale).await?;
    let spare = |item: &Item| products.get(&item.sku).map_or(0, |row| row.available()).of("unit");
    let effect = if sale.awaits_draw() && request.now < sale.starts_at {
        "What is added before the start is drawn for."
    } else {
        "The waitlist is served first."
    };
    let dialog =
        Dialog::new(&request, format!("Add stock to the sale of {title}"), "Add stock", &page);
    let dialog = if let [only] = &sale.items[..] {
        dialog.about(format!("The product has {} to spare. {effect}", spare(only)))
    } else {
        let choice = |item: &Item| {
            (item.sku.to_string(), format!("{} ({} to spare)", item.sku, spare(item)))
        };
        dialog.about(effect).field(Field::select("sku", "Item", sale.items.iter().map(choice)))
    };
    let dialog = dialog.field(Field::text("quantity", "Units"));
    let act = async {
        let sku = request.input.filled("sku");
        let units = request.input.integer("quantity")?;
        let restock = Restock { sku, quantity: units, idempotency_key: None };
        request.app.seckills.add_stock(&request.actor(), sale.id, restock).await?;
        let sku = sku.unwrap_or(&sale.first_item().sku);
        let report =
            ActionReport::done(format!("Added {} of {sku} to the sale.", units.of("unit")));
        request.report(report.with_caveat(caveat_not_yet_in_redis(&request)), &page).await
    };
    dialog.answer(act).await
}
