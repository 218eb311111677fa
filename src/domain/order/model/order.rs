//! An order with all that belongs to it.

use std::borrow::Borrow;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Address, Adjustment, FulfillmentStatus, Parcel};
use crate::{
    common::{
        attribute::Attribute,
        error::Result,
        ids::{CustomerId, LineId, OrderId, SaleId, Sku},
        money::{Amount, Currency, Money},
    },
    domain::{
        account::Customer,
        catalog::ProductRow,
        order::lifecycle::Status,
        payment::{DisputeStatus, PaymentHistory, PaymentStatus, Refund, RefundStatus},
    },
    infra::db::{
        Json,
        prelude::*,
        schema::{order_lines, orders},
    },
};

#[derive(Debug, Clone)]
pub struct Order {
    pub row: OrderRow,
    /// For a claimed order, this is the account, with the email that the guest gave.
    pub customer: Customer,
    pub lines: Vec<OrderLine>,
    /// Every payment for the order, oldest first, including those that did not pay it.
    pub payments: Vec<PaymentHistory>,
    /// The parcels that were sent, oldest first.
    pub parcels: Vec<Parcel>,
}

/// The order's own row.
#[derive(Debug, Clone, PartialEq, Queryable, Selectable)]
#[diesel(table_name = orders)]
pub struct OrderRow {
    pub id: OrderId,
    pub number: i64,
    pub customer_id: CustomerId,
    /// The guest who placed the order, if an account has claimed it since.
    pub claimed_from: Option<CustomerId>,
    pub seckill_id: Option<SaleId>,
    pub status: Status,
    /// The currency of all the order's amounts, and of its lines'.
    pub currency: Currency,
    pub subtotal: Amount,
    pub discount_code: Option<String>,
    /// What the code takes off the subtotal. The lines' discounts add up to it.
    pub discount: Amount,
    pub adjustments: Json<Vec<Adjustment>>,
    pub total: Amount,
    pub shipping_address: Json<Option<Address>>,
    pub attributes: Json<Vec<Attribute>>,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// When the order reached its present status, or `None` while it is unpaid.
    pub(in crate::domain::order) ended_at: Option<DateTime<Utc>>,
    /// The version grows with every change to the order or to its money.
    pub version: i32,
    /// When the order last changed. It may be `None` if that was at `created_at` or `ended_at`, so
    /// read it through [`Self::updated_at`].
    pub(in crate::domain::order) updated_at: Option<DateTime<Utc>>,
    /// Whether the address has changed since the adjustments were set, or `None` if none were.
    pub(in crate::domain::order) adjustments_stale: Option<bool>,
    /// The open payment attempt. It is kept after the order ends, so that the shop knows which
    /// payment page to close.
    pub payment_attempt: Json<Option<PaymentAttempt>>,
    /// Whether beginning a payment has extended the deadline, which is allowed once for each order.
    pub(in crate::domain::order) grace_given: bool,
    /// Whether the order was paid since parcels can be recorded. Only then is it known what is due.
    pub(in crate::domain::order) tracks_parcels: bool,
    /// This is worked out whenever the order is saved, and so is `due_in_doubt`.
    pub fulfillment_status: FulfillmentStatus,
    /// Whether units are due although a refund that names none may have been for them.
    pub due_in_doubt: bool,
}

/// A provider's payment page that the shop has opened for an order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PaymentAttempt {
    /// The provider's id for its payment page.
    pub reference: String,
    pub began_at: DateTime<Utc>,
}

impl std::ops::Deref for Order {
    type Target = OrderRow;

    fn deref(&self) -> &OrderRow {
        &self.row
    }
}

impl OrderRow {
    /// One of the order's amounts, or of its lines' or adjustments', with the order's currency.
    pub fn money(&self, amount: impl Borrow<Amount>) -> Money {
        amount.borrow().of(self.currency)
    }

    /// What a line's units cost before its discount.
    pub fn subtotal_of(&self, line: &OrderLine) -> Result<Money> {
        self.money(line.unit_price).times(line.quantity)
    }

    /// What a line's units cost after its discount.
    pub fn total_of(&self, line: &OrderLine) -> Result<Money> {
        self.subtotal_of(line)?.minus(self.money(line.discount))
    }

    pub fn updated_at(&self) -> DateTime<Utc> {
        self.updated_at.or(self.ended_at).unwrap_or(self.created_at)
    }

    pub fn paid_at(&self) -> Option<DateTime<Utc>> {
        self.ended_at.filter(|_| self.status == Status::Paid)
    }

    /// Whether the address has changed since the adjustments were set.
    pub fn adjustments_stale(&self) -> bool {
        self.adjustments_stale == Some(true)
    }

    /// Whether the deadline has passed, and the expiry has not been carried out yet.
    pub fn is_overdue(&self, now: DateTime<Utc>) -> bool {
        self.status == Status::PendingPayment && self.expires_at <= now
    }

    /// The status as of `now`, whether or not the expiry has been carried out.
    pub fn status_at(&self, now: DateTime<Utc>) -> Status {
        if self.is_overdue(now) { Status::Expired } else { self.status }
    }
}

impl Order {
    /// The payment that paid the order.
    pub fn paying_payment(&self) -> Option<&PaymentHistory> {
        self.payments.iter().find(|payment| payment.status == PaymentStatus::Paid)
    }

    /// The refunds of all its payments, whatever their status, oldest first.
    pub fn refunds(&self) -> Vec<&Refund> {
        let mut refunds = Vec::from_iter(self.payments.iter().flat_map(|payment| &payment.refunds));
        refunds.sort_by_key(|refund| refund.created_at);
        refunds
    }

    /// How much of the order's total has been refunded. Only refunds of the payment that paid the
    /// order count.
    pub fn refunded_total(&self) -> Decimal {
        self.paying_payment().map_or(Money::zero(self.currency).decimal(), PaymentHistory::refunded)
    }

    pub fn line(&self, id: &str) -> Option<&OrderLine> {
        self.lines.iter().find(|line| *line.id() == *id)
    }

    /// How many units of this line can still be refunded. The units of a failed refund can be
    /// refunded again.
    pub fn refundable_units(&self, line: &OrderLine) -> i32 {
        let id = line.id();
        let standing =
            self.refunds().into_iter().filter(|refund| refund.status != RefundStatus::Failed);
        let named = standing.flat_map(|refund| refund.lines.iter());
        let of_line = named.filter(|refunded| refunded.line_id() == id);
        line.quantity - of_line.map(|refunded| refunded.quantity).sum::<i32>()
    }

    pub fn has_refund_due(&self) -> bool {
        self.payments.iter().any(|payment| payment.status == PaymentStatus::RefundDue)
    }

    /// The status of the dispute that most needs attention, if there is any.
    pub fn dispute(&self) -> Option<DisputeStatus> {
        self.payments.iter().filter_map(PaymentHistory::dispute_status).max()
    }

    /// The order's overall payment status. A payment that must be refunded affects it only if the
    /// order is expired or cancelled.
    pub fn payment_status(&self) -> PaymentStatus {
        let any = |status| self.payments.iter().any(|payment| payment.status == status);
        match self.status {
            Status::Paid
                if self.paying_payment().is_some_and(PaymentHistory::is_fully_refunded) =>
            {
                PaymentStatus::Refunded
            }
            Status::Paid => PaymentStatus::Paid,
            Status::PendingPayment => PaymentStatus::Unpaid,
            _ if any(PaymentStatus::RefundDue) => PaymentStatus::RefundDue,
            _ if any(PaymentStatus::Refunded) => PaymentStatus::Refunded,
            _ => PaymentStatus::Unpaid,
        }
    }
}

/// A line of an order. What it shows of the product is copied when the order is placed, so later
/// changes to the product do not affect it.
#[derive(Debug, Clone, Queryable, Selectable)]
#[diesel(table_name = order_lines)]
pub struct OrderLine {
    pub sku: Sku,
    pub name: String,
    pub quantity: i32,
    pub unit_price: Amount,
    /// The line's share of the order's discount.
    pub discount: Amount,
    pub attributes: Json<Vec<Attribute>>,
    pub options: Json<Vec<Attribute>>,
    pub image_url: Option<String>,
    /// Whether the product tracked its stock when it was ordered. Only such a line ever moves any.
    pub holds_stock: bool,
    /// The id that the line was given when its attributes were erased.
    pub erased_id: Option<LineId>,
}

impl OrderLine {
    /// A line of this product, with no attributes and no discount.
    pub fn new(product: &ProductRow, quantity: i32, unit_price: Amount) -> Self {
        Self {
            sku: product.sku.clone(),
            name: product.name.clone(),
            quantity,
            unit_price,
            discount: Amount::ZERO,
            attributes: Json(Vec::new()),
            options: Json(product.listing.options.clone()),
            image_url: product.listing.image_url.clone(),
            holds_stock: product.tracks_stock,
            erased_id: None,
        }
    }

    /// The id that the line had in the cart, unless its attributes have been erased.
    pub fn id(&self) -> LineId {
        self.erased_id.clone().unwrap_or_else(|| LineId::new(&self.sku, &self.attributes))
    }

    /// Names the line in full, as in `Hoodie (HOOD), Size: M, Print: Ann`.
    pub fn in_words(&self) -> String {
        let details = self.details();
        let separator = if details.is_empty() { "" } else { ", " };
        format!("{} ({}){separator}{details}", self.name, self.sku)
    }

    /// The product's options and then the line's attributes, as in `Size: M, Print: Ann`.
    pub fn details(&self) -> String {
        let details = self.options.iter().chain(self.attributes.iter());
        Vec::from_iter(details.map(ToString::to_string)).join(", ")
    }
}
