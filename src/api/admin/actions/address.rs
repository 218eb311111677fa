//! Giving an order its shipping address, or correcting it.

use super::orders::page_of;
use crate::{
    api::admin::prelude::*,
    domain::order::{Address, Status},
};

/// The form has at least this many fields for the lines of an address.
const MIN_LINE_FIELDS: usize = 2;

pub async fn edit(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let page = page_of(&order);
    let input = &request.input;
    let old = order.shipping_address.0.clone().unwrap_or_default();
    let about = match order.status {
        Status::Paid => "The order is paid, and its shipping and tax stay as they were charged.",
        _ => "If shipping or tax has been set, the shop must work it out again before payment.",
    };
    let optional = |name, label, value: &Option<String>| {
        Field::text(name, label).value(value.as_deref().unwrap_or_default()).optional().half()
    };
    let mut dialog =
        Dialog::new(&request, format!("Address of order {}", order.number), "Save address", &page)
            .about(about)
            .field(Field::hidden("expectedVersion", order.version))
            .field(Field::text("name", "Name").value(&old.name));
    let line_count = old.lines.len().max(MIN_LINE_FIELDS);
    let line_names = Vec::from_iter((0..line_count).map(|index| format!("line-{index}")));
    for (index, name) in line_names.iter().enumerate() {
        let line = Field::text(name, format!("Address line {}", index + 1));
        let line = line.value(old.lines.get(index).map_or("", String::as_str));
        dialog = dialog.field(if index == 0 { line } else { line.optional() });
    }
    let dialog = dialog
        .field(optional("postalCode", "Postal code", &old.postal_code))
        .field(Field::text("city", "City").value(&old.city).optional().half())
        .field(optional("region", "Region", &old.region))
        .field(
            Field::text("countryCode", "Country")
                .value(&old.country_code)
                .hint("Two letters, such as DE.")
                .half(),
        )
        .field(optional("phone", "Phone", &old.phone));
    let act = async {
        let filled = |name| input.filled(name).map(String::from);
        let address = Address {
            name: input.text("name").into(),
            lines: line_names.iter().map(|name| input.text(name).into()).collect(),
            city: input.text("city").into(),
            region: filled("region"),
            postal_code: filled("postalCode"),
            country_code: input.text("countryCode").into(),
            phone: filled("phone"),
        };
        let access = request.order_access();
        let expected_version = input.choice("expectedVersion")?;
        request.app.orders.set_address(&access, order.id, address, expected_version).await?;
        let report =
            ActionReport::done("Saved the address.").if_unchanged("The address is as it was");
        request.report(report, &page).await
    };
    dialog.answer(act).await
}
