//! The event `cart.abandoned`. `docs/events.md` has its format, which is public.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::{
    common::money::Money,
    domain::{
        account::Customer,
        cart::{Contents, PricedCart, PricedLine},
        event::{Event, EventType},
    },
};

pub(super) fn abandoned(
    customer: &Customer,
    contents: &Contents,
    priced: &PricedCart,
    now: DateTime<Utc>,
) -> Event {
    let cart = json!({
        "version": contents.version,
        "updatedAt": contents.changed_at,
        "currencyCode": priced.total.currency,
        "lines": Value::from_iter(priced.lines.iter().map(line_json)),
        "subtotal": decimal_text(priced.subtotal),
        "discountCode": contents.choices.discount_code,
        "discount": decimal_text(priced.discount),
        "total": decimal_text(priced.total),
        "attributes": contents.choices.attributes,
    });
    let customer =
        json!({ "id": customer.id, "email": customer.email, "subject": customer.subject });
    Event::new(EventType::CartAbandoned, now, json!({ "cart": cart, "customer": customer }))
}

fn line_json(priced: &PricedLine) -> Value {
    let listing = priced.product.as_ref().map(|product| &product.listing);
    json!({
        "sku": priced.line.sku,
        "name": priced.name(),
        "quantity": priced.line.quantity,
        "unitPrice": decimal_text(priced.unit_price()),
        "selected": priced.line.selected,
        "canBeOrdered": priced.can_be_ordered(),
        "attributes": priced.line.attributes,
        "imageUrl": listing.and_then(|listing| listing.image_url.as_ref()),
        "url": listing.and_then(|listing| listing.url.as_ref()),
    })
}

fn decimal_text(money: Money) -> String {
    money.decimal().to_string()
}
