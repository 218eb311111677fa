//! Creating a sale, and changing its terms. Both use one form.

use chrono::TimeDelta;

use super::{
    banner, caveat_not_yet_in_redis,
    changes::{Changes, in_form_words},
    page_of, terms, warnings,
};
use crate::{
    api::admin::prelude::*,
    domain::seckill::{SaleSummary, Terms},
};

/// How long a new sale lasts if the admin gives no end.
const DEFAULT_SALE_LENGTH: TimeDelta = TimeDelta::hours(1);

pub async fn create(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "New seckill", "Create sale", "/admin/seckills")
        .about("Its units are set aside from their products at once. What is unsold returns at the end. \
            Once it opens, its items and prices are fixed.")
        .warn(warnings::about_changes(&request, None).await?);
    let dialog = terms::all_fields(dialog, &request, None);
    let act = async {
        let changes = Changes::read(&request)?;
        let starts_at = changes.start_of_new_sale();
        let mut terms = Terms::new(Vec::new(), starts_at, starts_at + DEFAULT_SALE_LENGTH);
        let row_of_each_item = changes.apply(&mut terms);
        let sale = request.app.seckills.create(&request.actor(), terms, None).await;
        let sale = sale.map_err(|error| in_form_words(error, &row_of_each_item))?;
        let report = ActionReport::done(banner::created(&request, &sale));
        request.report(report.with_caveat(caveat_not_yet_in_redis(&request)), &page_of(&sale)).await
    };
    dialog.answer(act).await
}

pub async fn edit(request: AdminRequest) -> Reply {
    let SaleSummary { sale, title, .. } = request.app.seckills.summary(request.id()).await?;
    let page = page_of(&sale);
    let shown = Terms { zone: request.app.seckills.zone_of(sale.id).await?, ..Terms::of(&sale) };
    let dialog = Dialog::new(&request, format!("Edit the sale of {title}"), "Save", &page)
        .warn_of_overwrites();
    // The sale may have opened while the admin was filling in the full form. Show the full form
    // again in that case, so that each error has its field.
    let has_sent_full_form = request.input.raw("startsAt").is_some();
    let dialog = if request.now < sale.opens_at() || has_sent_full_form {
        let about =
            format!("Anything can change until it opens, at {}.", request.time(&sale.opens_at()));
        terms::all_fields(dialog.about(about), &request, Some(&shown))
    } else {
        let about =
            "It has opened, so its other terms are fixed. Existing orders keep their deadlines.";
        terms::fields_once_open(dialog.about(about), &request, &shown)
    };
    let dialog = dialog.warn(warnings::about_changes(&request, Some(&sale)).await?);
    let act = async {
        let changes = Changes::read(&request)?;
        let mut row_of_each_item = Vec::new();
        let edit = |terms: &mut Terms| row_of_each_item = changes.apply(terms);
        let saved = request.app.seckills.update(&request.actor(), sale.id, edit).await;
        let saved = saved.map_err(|error| in_form_words(error, &row_of_each_item))?;
        let report = ActionReport::done(banner::saved(&request, &sale, &saved));
        request.report(report.with_caveat(caveat_not_yet_in_redis(&request)), &page).await
    };
    dialog.answer(act).await
}
