//! Reads the filters for orders and payments from a query string or a form. The lists and their
//! exports share them.

use super::{links::link, prelude::*};
use crate::{
    common::{error::UserError, ids::OrderId, time::Period},
    domain::{
        discount::normal_code,
        order::{Filter, FulfillmentStatus, OrderSearch, Status},
        payment::{PaymentFilter, PaymentSearch, PaymentStatus},
    },
};

const PARAMETERS: [&str; 8] = ["q", "seckill", "code", "status", "by", "from", "before", "doubt"];

pub const STATUSES: [Status; 4] =
    [Status::PendingPayment, Status::Paid, Status::Expired, Status::Cancelled];

/// Which of an order's times `from` and `before` are about.
#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum OrderTime {
    Placed,
    Paid,
}

/// A list of payments that an admin must act on.
#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum PaymentList {
    RefundsDue,
    Disputes,
}

impl PaymentList {
    pub fn path(self) -> &'static str {
        match self {
            Self::RefundsDue => "/admin/orders/refunds",
            Self::Disputes => "/admin/orders/disputes",
        }
    }
}

impl AdminRequest {
    pub async fn payment_filter(&self, list: PaymentList) -> Result<PaymentFilter> {
        let orders = self.orders_named().await?;
        let search = match (self.search_text()?, orders) {
            (Some(text), Some(orders)) => Some(PaymentSearch { text: text.into(), orders }),
            _ => None,
        };
        Ok(match list {
            PaymentList::RefundsDue => {
                PaymentFilter { search, ..PaymentFilter::with_status(PaymentStatus::RefundDue) }
            }
            PaymentList::Disputes => PaymentFilter { search, has_open_dispute: true, status: None },
        })
    }

    pub async fn order_filter(&self) -> Result<Filter> {
        let filter = self.order_filter_without_period().await?;
        let period = self.period()?;
        Ok(match self.input.choice("by")? {
            None | Some(OrderTime::Placed) => Filter { created: period, ..filter },
            Some(OrderTime::Paid) => Filter { paid: Some(period), ..filter },
        })
    }

    /// Reads the filter of the list to ship, which has only orders that are due.
    pub async fn to_ship_filter(&self) -> Result<Filter> {
        Ok(Filter {
            fulfillment_status: Some(FulfillmentStatus::Due),
            due_in_doubt: self.input.filled("doubt").is_some(),
            ..self.order_filter_without_period().await?
        })
    }

    /// Reads the order filter, ignoring `from` and `before`.
    pub async fn order_filter_without_period(&self) -> Result<Filter> {
        let seckill_id = self.input.choice("seckill")?;
        let code = self.input.filled("code");
        if code.is_some() && !self.session.scopes.see_orders_codes() {
            return Err(Error::MissingScope("catalog, orders or customers"));
        }
        let discount_code = code.map(|text| normal_code("code", text)).transpose()?;
        let status = self.input.choice("status")?;
        let search = match self.order_search()? {
            Some(search) => Some(self.app.orders.search(&self.app.accounts, &search).await?),
            None => None,
        };
        Ok(Filter { search, seckill_id, discount_code, status, ..Filter::default() })
    }

    /// The orders that the search box names in full, for the lists of their payments and events.
    pub async fn orders_named(&self) -> Result<Option<Vec<OrderId>>> {
        let Some(search) = self.order_search()? else { return Ok(None) };
        Ok(Some(self.app.orders.exact_matches(&self.app.accounts, &search).await?))
    }

    fn order_search(&self) -> Result<Option<OrderSearch<'_>>> {
        OrderSearch::new(self.search_text()?.unwrap_or_default(), self.sees_personal_data())
    }

    /// The parameters that a new search must carry along, so that it stays within this list.
    pub fn filters_beside_search(&self) -> impl Iterator<Item = &'static str> {
        PARAMETERS.into_iter().filter(|name| *name != "q")
    }

    pub fn has_filter_beside_search(&self) -> bool {
        self.filters_beside_search().any(|name| self.input.filled(name).is_some())
    }

    pub fn period(&self) -> Result<Period, UserError> {
        let time =
            |name| self.input.filled(name).map(|_| self.input.time(name, self.zone())).transpose();
        let from = time("from")?;
        let before = time("before")?;
        if from.zip(before).is_some_and(|(from, before)| from >= before) {
            let message = "The second time must be later than the first.";
            return Err(UserError::invalid("before", message));
        }
        Ok(Period { from, before })
    }

    pub fn has_order_filter(&self) -> bool {
        PARAMETERS.iter().any(|name| self.input.filled(name).is_some())
    }

    /// A link to `path` that keeps this request's filter.
    pub fn with_order_filter(&self, path: &str) -> String {
        let given = PARAMETERS.iter().filter_map(|name| Some((*name, self.input.filled(name)?)));
        link(path, &Vec::from_iter(given))
    }
}
