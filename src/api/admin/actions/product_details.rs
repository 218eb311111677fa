//! The optional fields of the forms that create and edit a product.

use chrono::{DateTime, Utc};

use crate::{
    api::admin::prelude::*,
    common::error::{UserError, UserErrors},
    domain::catalog::{DetailsEdit, Patch, ProductEdit, ProductRow, options},
};

/// Adds the fields, with the values of `product` if it exists.
pub fn add_fields<'a>(
    dialog: Dialog<'a>,
    request: &AdminRequest,
    product: Option<&ProductRow>,
) -> Dialog<'a> {
    let text = |name: &str, label: &str, value_in: fn(&ProductRow) -> Option<String>| {
        Field::text(name, label).optional().value(product.and_then(value_in).unwrap_or_default())
    };
    let time = |name, label, value_in: fn(&ProductRow) -> Option<DateTime<Utc>>| {
        let value = product.and_then(value_in).map(|time| request.field_time(time));
        Field::time(name, label).optional().half().value(value.unwrap_or_default())
    };
    let zone = request.zone();

    let prices = text("prices", "Other currencies", |row| Some(row.other_prices.0.to_string()))
        .hint("Such as 18.50 EUR, 2900 JPY. It is not sold in any that you leave out.");
    let compare_at = text("compareAtPrice", "Compare at", |row| {
        Some(row.currency.decimal(row.listing.compare_at_price?).to_string())
    })
    .hint(format!("A higher price in {}, to show struck through.", request.app.currency));

    let picture = text("imageUrl", "Picture", |row| row.listing.image_url.clone())
        .hint("An http or https address, or a path such as /pictures/mug.jpg.");
    let link =
        text("url", "Link", |row| row.listing.url.clone()).hint("Its page in your storefront.");
    let group = text("group", "Group", |row| row.group.clone())
        .half()
        .hint("Shared by the sizes and colours of one article.");
    let options = text("options", "Options", |row| Some(options::to_text(&row.listing.options)))
        .half()
        .hint("Such as Size: M | Colour: Moss");

    let ways = [(true, "Stock is tracked"), (false, "Never out of stock")];
    let tracking = Field::select("tracksStock", "Tracking", ways)
        .value(product.is_none_or(|row| row.tracks_stock))
        .half()
        .hint("A fee or a download has no stock to track.");
    let hidden_until = time("visibleFrom", "Hidden until", |row| row.visible_from)
        .hint(format!("In {zone}. If empty, shoppers see it at once."));
    let limit =
        text("maxPerCustomer", "Limit per customer", |row| Some(row.max_per_customer?.to_string()))
            .half()
            .hint("Over all their orders, and its whole group.");
    let limit_from = time("limitFrom", "Limit from", |row| row.limit_from)
        .hint(format!("In {zone}. If empty, since it got its limit."));

    dialog
        .folded("Other currencies and reductions", [prices, compare_at])
        .folded("Picture, link and options", [picture, link, group, options])
        .folded("Tracking, hiding and limits", [tracking, hidden_until, limit, limit_from])
}

/// Reads the fields that the admin has changed into an otherwise empty edit. The others keep their
/// stored values, which may be newer than the form.
pub fn read(request: &AdminRequest, errors: &mut UserErrors) -> ProductEdit {
    let input = &request.input;
    let mut form = Form { request, errors };
    let text = |name: &str| Ok(input.text(name).to_owned());
    let time = |name: &str| input.time(name, request.zone());
    ProductEdit {
        other_prices: form.patch("prices", |name| input.prices(name)),
        compare_at_price: form.patch("compareAtPrice", |name| input.decimal(name)),
        details: DetailsEdit {
            image_url: form.patch("imageUrl", text),
            url: form.patch("url", text),
            group: form.patch("group", text),
            options: form.patch("options", |name| options::from_text(input.text(name))),
            visible_from: form.patch("visibleFrom", time),
            tracks_stock: form.patch("tracksStock", |name| Ok(input.choice(name)?.unwrap_or(true))),
            max_per_customer: form.patch("maxPerCustomer", |name| input.integer(name)),
            limit_from: form.patch("limitFrom", time),
        },
        ..ProductEdit::default()
    }
}

struct Form<'a> {
    request: &'a AdminRequest,
    errors: &'a mut UserErrors,
}

impl Form<'_> {
    fn patch<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, UserError>,
    ) -> Patch<T> {
        let input = &self.request.input;
        if !input.is_changed(name) {
            return Patch::Keep;
        }
        Patch::set_or_clear(input.filled(name).and_then(|_| self.errors.check(parse(name))))
    }
}
