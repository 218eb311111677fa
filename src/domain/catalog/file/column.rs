//! The columns that Rushcart reads, and the titles under which a file may have them.

use std::{fmt, str::FromStr};

use super::title::same_title;
use crate::common::money::Currency;

/// The variants are in the order of an export's columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum Column {
    Sku,
    Name,
    Price,
    Stock,
    Active,
    /// The price in one currency, under a title such as `price_EUR`.
    PriceIn(Currency),
    /// The currency of the row's [`Self::Price`].
    Currency,
    CompareAtPrice,
    ImageUrl,
    Url,
    Group,
    Options,
    VisibleFrom,
    TracksStock,
    MaxPerCustomer,
    LimitFrom,
}

impl Column {
    /// The columns that every export begins with.
    pub const BASIC: [Self; 5] = [Self::Sku, Self::Name, Self::Price, Self::Stock, Self::Active];
    /// The other columns, apart from those for the price in one currency.
    pub(super) const FURTHER: [Self; 10] = [
        Self::Currency,
        Self::CompareAtPrice,
        Self::ImageUrl,
        Self::Url,
        Self::Group,
        Self::Options,
        Self::VisibleFrom,
        Self::TracksStock,
        Self::MaxPerCustomer,
        Self::LimitFrom,
    ];
    /// The columns without which a file cannot create a product.
    pub(super) const REQUIRED: [Self; 3] = [Self::Sku, Self::Name, Self::Price];

    pub(super) fn is_basic(self) -> bool {
        Self::BASIC.contains(&self)
    }

    /// Whether the column holds money or units.
    pub(super) fn is_amount(self) -> bool {
        matches!(
            self,
            Self::Price
                | Self::PriceIn(_)
                | Self::CompareAtPrice
                | Self::Stock
                | Self::MaxPerCustomer
        )
    }

    /// The column to which Rushcart's own export gives this title, in any case.
    pub fn with_own_title(title: &str) -> Option<Self> {
        let title = title.trim_matches('"');
        if let Some((word, code)) = title.split_once(['_', ' '])
            && word.eq_ignore_ascii_case("price")
        {
            return code.parse().ok().map(Self::PriceIn);
        }
        let mut fixed = Self::BASIC.into_iter().chain(Self::FURTHER);
        fixed.find(|column| title.eq_ignore_ascii_case(column.as_ref()))
    }

    pub(super) fn is_own_title(self, title: &str) -> bool {
        Self::with_own_title(title) == Some(self)
    }

    /// Whether a header has Rushcart's own titles for all of the required columns.
    pub(super) fn has_own_titles(titles: &[String]) -> bool {
        Self::REQUIRED.iter().all(|column| titles.iter().any(|title| column.is_own_title(title)))
    }

    /// Whether spreadsheets commonly give the column this title.
    pub(super) fn is_common_title(self, title: &str) -> bool {
        let others: &[&str] = match self {
            Self::Sku => {
                &["product sku", "product code", "item code", "item number", "article number"]
            }
            Self::Name => &["title", "product name", "product title", "item name"],
            Self::Price => &["unit price", "regular price", "retail price", "selling price"],
            Self::Stock => &[
                "qty",
                "quantity",
                "inventory",
                "on hand",
                "stock on hand",
                "qty on hand",
                "quantity on hand",
                "stock qty",
                "stock quantity",
                "inventory quantity",
            ],
            Self::Active => &["enabled", "is active"],
            Self::Currency => &["currency code"],
            Self::PriceIn(_) => return false,
            _ => &[],
        };
        same_title(title, self.as_ref()) || others.iter().any(|other| same_title(title, other))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PriceIn(currency) => write!(out, "price_{currency}"),
            _ => out.write_str(self.as_ref()),
        }
    }
}

/// The user's instruction to read a column from the one with this title, or at a position such as
/// `#4`. An empty title says that the column is not to be read at all.
#[derive(Clone)]
pub struct Choice {
    pub column: Column,
    pub title: String,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (column, title) =
            text.split_once('=').ok_or("expected FIELD=HEADER, as in stock=Bestand or stock=#4")?;
        let column = Column::with_own_title(column.trim()).ok_or(
            "FIELD is a column of a catalog file, such as sku, price, price_EUR or image_url",
        )?;
        Ok(Self { column, title: title.trim().into() })
    }
}
