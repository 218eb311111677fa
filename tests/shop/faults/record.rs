//! What the clients were told, which the checker compares with what the shop has stored.

use std::collections::BTreeMap;

use rand::prelude::*;
use strum::VariantArray;

use crate::support::*;

/// Units by SKU.
pub type Lines = BTreeMap<String, i64>;

pub fn lines_of(cart_or_order: &Value) -> Lines {
    let mut lines = Lines::new();
    for (sku, units) in cart_or_order.quantities() {
        *lines.entry(sku.into()).or_default() += units;
    }
    lines
}

/// A currency that the traffic pays in. Every unit of every product costs 1 in each.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Currency {
    #[default]
    Usd,
    Jpy,
    Kwd,
}

impl Currency {
    pub fn random(rng: &mut StdRng) -> Self {
        *Self::VARIANTS.choose(rng).unwrap()
    }

    /// The `prices` of every product and of every sale's item.
    pub fn other_prices() -> Value {
        crate::currencies::price_list(&["1 JPY", "1 KWD"])
    }

    /// Writes a whole amount as the shop does, with the currency's decimals.
    pub fn write(self, amount: i64) -> String {
        match self {
            Self::Usd => format!("{amount}.00"),
            Self::Jpy => amount.to_string(),
            Self::Kwd => format!("{amount}.000"),
        }
    }
}

/// Some units of one product.
#[derive(Clone, Copy)]
pub struct Line {
    pub sku: &'static str,
    pub units: i64,
}

impl From<Line> for Lines {
    fn from(line: Line) -> Self {
        Self::from([(line.sku.into(), line.units)])
    }
}

/// Everything that one customer did, and so what the shop must have stored for them.
pub struct Visit {
    /// The subject of the customer's JWT.
    pub subject: String,
    pub client: Client,
    /// What the cart must hold, by the changes that were acknowledged.
    pub cart: Lines,
    pub orders: Vec<Order>,
    pub ticket: Option<Ticket>,
}

impl Visit {
    pub fn new(app: &TestApp, subject: String) -> Self {
        let client = app.customer_named(&subject);
        Self { subject, client, cart: Lines::new(), orders: Vec::new(), ticket: None }
    }

    pub fn add_to_cart(&mut self, line: Line) {
        *self.cart.entry(line.sku.into()).or_default() += line.units;
    }
}

/// A ticket of the first-come sale.
pub struct Ticket {
    /// What the customer asked for.
    pub line: Line,
    pub currency: Currency,
    pub last_seen: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    pub id: String,
    pub lines: Lines,
    pub currency: Currency,
    /// The status in which the order must end: EXPIRED, unless the shop acknowledged another.
    pub status: String,
    pub payment_count: i64,
}

impl Order {
    pub fn unpaid(id: &str, lines: Lines) -> Self {
        let currency = Currency::default();
        Self { id: id.into(), lines, currency, status: "EXPIRED".into(), payment_count: 0 }
    }

    pub fn is_paid(&self) -> bool {
        self.status == "PAID"
    }

    /// The order's number of units. Every unit costs 1, so this is also its total.
    pub fn units(&self) -> i64 {
        self.lines.values().sum()
    }
}
