//! Builds links to the dashboard's pages.

use crate::domain::audit_log::{Action, AuditEntry};

/// A link to `path` with these names and values in its query string.
pub fn link(path: &str, parameters: &[(&str, &str)]) -> String {
    match serde_urlencoded::to_string(parameters) {
        Ok(query) if !query.is_empty() => format!("{path}?{query}"),
        _ => path.to_owned(),
    }
}

/// A link to the list of products, searched for this SKU.
pub fn product_link(sku: &str) -> String {
    link("/admin/products", &[("q", sku)])
}

pub fn discount_code_link(code: &str) -> String {
    link("/admin/discounts/code", &[("code", code)])
}

pub fn discount_list_link(name: &str) -> String {
    link("/admin/discounts/list", &[("name", name)])
}

impl AuditEntry {
    /// The page of the product, code, order, customer, sale or event that this entry is about.
    pub(super) fn subject_page(&self) -> Option<String> {
        use Action::*;
        let subject = &self.subject;
        if subject.is_empty() {
            return None;
        }
        match self.action {
            ProductSaved | StockAdjusted | StockCounted | SalePriceSet | CacheKeyEvicted => {
                Some(product_link(subject))
            }
            DiscountCodeSaved => Some(discount_code_link(subject)),
            DiscountListUploaded | DiscountListSwitched => Some(discount_list_link(subject)),
            action if action.is_about_an_order() => {
                Some(link("/admin/orders/all", &[("q", subject)]))
            }
            CustomerExported | CustomerErased => Some(format!("/admin/customers/{subject}")),
            SaleCreated | SaleUpdated | SalePaused | SaleResumed | SaleEnded | SaleRestocked => {
                Some(format!("/admin/seckills/{subject}"))
            }
            EntriesDisqualified | TicketsExported => {
                Some(format!("/admin/seckills/{subject}/tickets"))
            }
            EventResent | WebhookRetried | WebhookDiscarded => {
                Some(format!("/admin/queues/events/{subject}"))
            }
            _ => None,
        }
    }
}
