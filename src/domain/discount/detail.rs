//! What the audit log records of a change to codes. This is a stored format.

use serde::{Deserialize, Serialize};

use super::terms::Terms;
use crate::domain::audit_log::Loggable;

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum DiscountDetail {
    /// `old` is `None` for a new code.
    #[serde(rename = "discountCodeSaved")]
    Saved { old: Option<Box<Terms>>, new: Box<Terms> },
    #[serde(rename = "discountListUploaded")]
    ListUploaded { codes: usize, terms: Box<Terms> },
    #[serde(rename = "discountListSwitched")]
    ListSwitched { codes: usize, active: bool },
}

impl Loggable for DiscountDetail {}
