//! Recording a parcel, and warning that an erasure ends what is due.

use super::orders::page_of;
use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::{
        error::{UserError, check_range},
        ids::CustomerId,
    },
    domain::order::{
        Address, Filter, FulfillmentStatus, LineProgress, NewParcel, NewParcelLine, Order,
        Standing, Tracking,
    },
    infra::db::page::PageRequest,
};

/// The warning before an erasure names this many of a customer's orders.
const MAX_DUE_ORDERS_NAMED: usize = 10;
/// The hidden field that holds the address which the form showed when it was opened.
const SHOWN_ADDRESS: &str = "shownAddress";

pub async fn record(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let input = &request.input;
    let page = page_of(&order);
    let back = request.back_or(&page);
    // A line that has been sent or refunded since the form was opened stays in it, with its error.
    let mut lines = order.progress();
    lines.retain(|line| line.units.sendable > 0 || input.raw(&field_name(line)).is_some());

    let title = format!("Record a parcel for order {}", order.number);
    let dialog = Dialog::new(&request, title, "Record parcel", back)
        .about(about(&order))
        .blocked_if(
            !request.is_post && !order.can_take_a_parcel(),
            format!("This order takes no parcel: {}.", order.what_is_due()),
        )
        .warn(money_warnings(&order))
        .warn(address_warnings(&request, &order))
        .field(Field::hidden(SHOWN_ADDRESS, address_of(&order)))
        // The first field has the focus, and so gets what a barcode scanner types.
        .field(Field::text("trackingNumber", "Tracking number").optional().half())
        .field(Field::text("carrier", "Carrier").optional().half())
        .field(Field::text("trackingUrl", "Tracking link").optional().half())
        .field(
            Field::text("reference", "Reference")
                .value(format!("{}-{}", order.number, order.parcels.len() + 1))
                .hint("Your own id for the parcel.")
                .half(),
        )
        .fields(lines.iter().map(units_field));
    let act = async {
        let filled = |name| input.filled(name).map(String::from);
        let reference = input.text("reference");
        let packed = read_units(&request, &lines)?;
        let units: i32 = packed.iter().map(|packed| packed.quantity).sum();
        let parcel = NewParcel {
            reference: reference.into(),
            lines: Some(packed.iter().map(PackedUnits::as_line).collect()),
            tracking: Tracking {
                carrier: filled("carrier"),
                number: filled("trackingNumber"),
                url: filled("trackingUrl"),
            },
        };
        let recorded = request.app.orders.record_parcel(&request.actor(), order.id, parcel).await;
        let order = recorded.map_err(|error| error.map_fields(|path| form_field(&packed, path)))?;
        let done = format!(
            "Recorded parcel {reference} of order {}, with {}. Still to ship: {}.",
            order.number,
            units.of("unit"),
            order.units_due().of("unit"),
        );
        let report = ActionReport::done(done)
            .if_unchanged(format!("Parcel {reference} was recorded already"));
        request.report(report, back).await
    };
    dialog.answer(act).await
}

fn about(order: &Order) -> String {
    let destination = match &order.shipping_address.0 {
        Some(address) => format!("It goes to {}.", address.in_one_line()),
        None => "The order has no address.".into(),
    };
    let history = match order.standing() {
        Standing::PaidBeforeUpgrade => {
            " It was paid before Rushcart recorded parcels, so make sure that it is unsent."
        }
        _ => "",
    };
    format!("{destination}{history} A parcel cannot be changed or removed afterwards.")
}

fn address_of(order: &Order) -> String {
    order.shipping_address.0.as_ref().map(Address::in_one_line).unwrap_or_default()
}

/// A packer writes the label from the open form, while support may be correcting the address.
fn address_warnings(request: &AdminRequest, order: &Order) -> Warnings {
    let mut warnings = Warnings::default();
    let address = address_of(order);
    if request.input.raw(SHOWN_ADDRESS).is_some_and(|shown| shown != address) && !address.is_empty()
    {
        warnings.add(format!("The address has changed since this form was opened, to {address}."));
    }
    warnings
}

fn money_warnings(order: &Order) -> Warnings {
    let mut warnings = Warnings::default();
    // A parcel that will be refused gets its error instead.
    if order.can_take_a_parcel() {
        order.reasons_to_check().into_iter().for_each(|reason| warnings.add(reason));
    }
    warnings
}

fn field_name(line: &LineProgress) -> String {
    format!("units-{}", line.position)
}

fn units_field(progress: &LineProgress) -> Field {
    let sendable = progress.units.sendable;
    Field::text(field_name(progress), "Units in this parcel")
        .under(progress.line.in_words())
        .value(sendable)
        .hint(format!("Up to {sendable}, of the {} ordered.", progress.line.quantity))
        .optional()
        .half()
}

/// A line of which the form puts some units into the parcel.
struct PackedUnits<'a> {
    progress: &'a LineProgress<'a>,
    quantity: i32,
}

impl PackedUnits<'_> {
    fn as_line(&self) -> NewParcelLine {
        NewParcelLine { line_id: self.progress.line.id().to_string(), quantity: self.quantity }
    }
}

fn read_units<'a>(
    request: &AdminRequest,
    lines: &'a [LineProgress<'a>],
) -> Result<Vec<PackedUnits<'a>>, UserError> {
    let mut packed = Vec::new();
    for progress in lines {
        let name = field_name(progress);
        let quantity =
            request.input.filled(&name).map_or(Ok(0), |_| request.input.integer(&name))?;
        check_range(&name, quantity, 0..=progress.line.quantity)?;
        if quantity > 0 {
            packed.push(PackedUnits { progress, quantity });
        }
    }
    Ok(packed)
}

/// Turns the path of a parcel's line, such as `lines.0.quantity`, into the name of its field.
fn form_field(packed: &[PackedUnits], path: &str) -> String {
    let index = path.split('.').nth(1).and_then(|index| index.parse::<usize>().ok());
    let line = index.and_then(|index| packed.get(index));
    line.map_or_else(|| path.to_owned(), |line| field_name(line.progress))
}

/// Names the orders that erasing `customer` would take off the list to ship, followed by those that
/// are due among the `guest_orders`, whose guests would be erased too.
pub async fn erasure_warnings(
    request: &AdminRequest,
    customer: CustomerId,
    guest_orders: Vec<&Order>,
) -> Result<Warnings> {
    let filter = Filter {
        customer_id: Some(customer),
        fulfillment_status: Some(FulfillmentStatus::Due),
        ..Filter::default()
    };
    let first_few = PageRequest::batch(MAX_DUE_ORDERS_NAMED, None);
    let own = request.app.orders.oldest_first(filter, first_few).await?;
    let mut warnings = Warnings::default();
    for order in own.items.iter().chain(guest_orders).filter(|order| order.units_due() > 0) {
        warnings.add(format!(
            "Order {} has {} to ship, and will leave the list To ship.",
            order.number,
            order.units_due().of("unit")
        ));
    }
    if own.has_next {
        warnings.add("More of this customer's orders are still to ship.");
    }
    Ok(warnings)
}
