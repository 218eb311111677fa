//! The five columns that Rushcart reads, and the titles under which a file may have them.

use std::str::FromStr;

use strum::VariantArray;

use super::title::same_title;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    strum::AsRefStr,
    strum::Display,
    strum::EnumString,
    VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Column {
    Sku,
    Name,
    Price,
    Stock,
    Active,
}

impl Column {
    /// The columns without which a file cannot create a product.
    pub(super) const REQUIRED: [Self; 3] = [Self::Sku, Self::Name, Self::Price];

    /// Whether this is the title that Rushcart's own export gives the column.
    pub(super) fn is_own_title(self, title: &str) -> bool {
        title.trim_matches('"').eq_ignore_ascii_case(self.as_ref())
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
        };
        same_title(title, self.as_ref()) || others.iter().any(|other| same_title(title, other))
    }
}

/// The user's instruction to read a column from the one with this title. An empty title says that
/// the column is not to be read at all.
#[derive(Clone)]
pub struct Choice {
    pub column: Column,
    pub title: String,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (column, title) =
            text.split_once('=').ok_or("expected FIELD=HEADER, as in stock=Bestand")?;
        let column = column.trim().parse().or(Err("FIELD is sku, name, price, stock or active"))?;
        Ok(Self { column, title: title.trim().into() })
    }
}
