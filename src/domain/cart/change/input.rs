//! What a shopper can ask of their cart, and the checks that need neither the cart nor its products.

use serde::{Serialize, Serializer};

use crate::{
    common::{
        attribute::{Attribute, AttributeLimits},
        error::{Result, UserErrors, check_count},
        ids::LineId,
        money::Currency,
    },
    domain::cart::MAX_LINES,
};

/// An idempotency key is stored with a hash of this value's JSON. If the serialised form changes,
/// retries of earlier requests are no longer recognised.
#[derive(Serialize)]
pub enum CartChange {
    Add(Vec<LineAddition>),
    Update(Vec<LineUpdate>),
    /// Removes all lines of these SKUs, and the lines with these ids.
    Remove {
        skus: Vec<String>,
        ids: Vec<String>,
    },
    /// Removes all lines.
    Clear,
    SetAttributes(Vec<Attribute>),
    SetCurrency(Currency),
    /// The code must have been looked up already. `None` takes it off.
    SetDiscountCode(Option<String>),
}

/// Units to add to a line, which is created if the cart lacks it.
pub struct LineAddition {
    pub sku: String,
    pub quantity: i32,
    pub attributes: Vec<Attribute>,
}

/// Writes `[sku, quantity]`, the form that stored idempotency keys were hashed from. Attributes
/// follow if there are any, sorted so that a retry may send them in another order.
impl Serialize for LineAddition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.attributes.is_empty() {
            return (&self.sku, self.quantity).serialize(serializer);
        }
        let mut attributes = Vec::from_iter(&self.attributes);
        attributes.sort();
        (&self.sku, self.quantity, attributes).serialize(serializer)
    }
}

/// New values for a line. A field that is `None` stays as it is, and a quantity of 0 removes the
/// line.
#[derive(Serialize)]
pub struct LineUpdate {
    pub line: LineName,
    pub quantity: Option<i32>,
    pub selected: Option<bool>,
    pub attributes: Option<Vec<Attribute>>,
}

/// How an update names its line.
#[derive(Serialize)]
pub enum LineName {
    /// The text of a [`LineId`].
    Id(String),
    /// This names the SKU's line without attributes, or else its only line.
    Sku(String),
}

impl LineName {
    /// The SKUs that the named line may have.
    pub(super) fn skus(&self) -> impl Iterator<Item = &str> {
        let (whole, before_hash) = match self {
            Self::Id(id) => (id, LineId::sku_before_hash(id)),
            Self::Sku(sku) => (sku, None),
        };
        before_hash.into_iter().chain([whole.as_str()])
    }
}

impl CartChange {
    pub(in crate::domain::cart) fn check(&self) -> Result<()> {
        let mut user_errors = UserErrors::default();
        let mut check_line = |index: usize, attributes: &[Attribute]| {
            if !attributes.is_empty() {
                let path = format!("lines.{index}.attributes");
                AttributeLimits::OF_LINE.check(&path, attributes, &mut user_errors);
            }
        };
        match self {
            Self::Add(lines) => {
                check_count("lines", lines, MAX_LINES)?;
                for (index, line) in lines.iter().enumerate() {
                    check_line(index, &line.attributes);
                }
            }
            Self::Update(lines) => {
                check_count("lines", lines, MAX_LINES)?;
                for (index, line) in lines.iter().enumerate() {
                    check_line(index, line.attributes.as_deref().unwrap_or_default());
                }
            }
            Self::Remove { skus, ids } => {
                check_count("skus", skus, MAX_LINES)?;
                check_count("ids", ids, MAX_LINES)?;
            }
            Self::SetAttributes(attributes) => {
                AttributeLimits::OF_ORDER.check("attributes", attributes, &mut user_errors);
            }
            Self::Clear | Self::SetCurrency(_) | Self::SetDiscountCode(_) => {}
        }
        user_errors.finish()
    }

    /// The SKUs of the lines that the change adds to or updates.
    pub(in crate::domain::cart) fn named_skus(&self) -> Vec<&str> {
        match self {
            Self::Add(lines) => lines.iter().map(|line| line.sku.as_str()).collect(),
            Self::Update(lines) => lines.iter().flat_map(|update| update.line.skus()).collect(),
            _ => Vec::new(),
        }
    }
}
