//! The audit log's page, which can be filtered by who did what to which subject.

use strum::VariantArray;

use crate::{
    api::admin::prelude::*,
    common::ids::CustomerId,
    domain::{
        audit_log::{self, Action, AuditEntry, Filter, Via},
        catalog::Shown,
    },
    infra::db::page::PageRequest,
};

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage<'a> {
    request: &'a AdminRequest,
    entries: Page<AuditEntry>,
}

pub async fn list(request: AdminRequest) -> Reply {
    let db = &request.app.db;
    let input = &request.input;
    let actors = match input.filled("actor") {
        Some(text) => Some(audit_log::actors_matching(db, text).await?),
        None => None,
    };
    let mut filter = Filter {
        via: input.choice("via")?,
        actors,
        actions: Vec::from_iter(input.choice::<Action>("action")?),
        ..match input.filled("subject") {
            Some(text) => filter_by_subject(&request, text).await?,
            None => Filter::default(),
        }
    };
    // Whoever knows a code can use it, so reading about codes needs the scope that makes them.
    if !request.may("/admin/discounts") {
        filter.except_actions.extend(Action::ABOUT_DISCOUNTS);
    }
    let mut entries = audit_log::page(db, filter, request.page("after")?).await?;
    for entry in &mut entries.items {
        if Action::ABOUT_CUSTOMERS.contains(&entry.action) {
            let id: CustomerId = entry.subject.parse().unwrap_or_default();
            entry.subject = request.shown_id(&id).to_string();
        }
    }
    request.show(AuditPage { request: &request, entries })
}

/// Filters by what `text` names. A login that may see no personal data finds the entries about a
/// customer only by their stand-in, since a match for a real id would reveal who that stands for.
async fn filter_by_subject(request: &AdminRequest, text: &str) -> Result<Filter> {
    let mut filter = Filter::default();
    if !request.sees_personal_data() {
        if let Some(id) = request.customer_search(text).ids(&request.app.db).await?.pop() {
            return Ok(Filter::about(id, &[]));
        }
        filter.except_actions = Action::ABOUT_CUSTOMERS.into();
    }
    filter.subjects = possible_subjects(request, text).await?;
    filter.with_orders_events =
        filter.subjects.iter().any(|subject| subject.parse::<u64>().is_ok());
    Ok(filter)
}

/// The subjects that an admin may mean by `text`.
///
/// A SKU matches in any case. The log identifies an order by its number, so an order's id or `#7`
/// is converted to the number. Other text is used as a product search, and matches the SKUs on the
/// first page of results.
async fn possible_subjects(request: &AdminRequest, text: &str) -> Result<Vec<String>> {
    let app = &request.app;
    // Emails and ids are stored in lower case, and most SKUs in capitals.
    let mut subjects = vec![text.into(), text.to_lowercase(), text.to_uppercase()];
    if let Some(product) = app.catalog.stock_levels(&subjects).await?.into_iter().next() {
        return Ok(vec![product.sku.to_string()]);
    }
    if let Ok(id) = text.parse() {
        let order = app.orders.get(&request.order_access(), id).await?;
        subjects.extend(order.map(|order| order.number.to_string()));
    } else if let Some(number) = text.strip_prefix('#') {
        subjects.push(number.into());
    } else if text.parse::<i64>().is_err() {
        let first_page = PageRequest::new(None, None)?;
        match app.catalog.rows(first_page, Some(text), Shown::InactiveToo).await {
            // Text that is too long for a search names no product.
            Err(Error::BadRequest(_)) => {}
            found => subjects.extend(found?.items.iter().map(|product| product.sku.to_string())),
        }
    }
    Ok(subjects)
}
