//! Holds orders to their products' limits per customer, at checkout and for late payments.
//!
//! Nothing keeps a count. What a customer has is read from their orders, so expiries, refunds,
//! claims and changes to a limit all take effect by themselves. The caller must keep the customer's
//! other orders of these products out until it commits: checkout locks their cart, and a late
//! payment locks every product that the limits count.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use diesel::sql_types::{Bool, Integer, Nullable, Text, Timestamptz, Uuid};

use super::OrderLine;
use crate::{
    common::{
        error::{Result, UserErrors},
        ids::{CustomerId, OrderId, Sku},
    },
    domain::catalog::{ProductRow, limit::Units},
    infra::db::{Tx, prelude::*, statement},
};

/// Locked products, by their SKUs.
type Products = HashMap<Sku, ProductRow>;

/// Units that a customer has ordered and that have not been refunded.
#[derive(QueryableByName)]
struct Purchase {
    #[diesel(sql_type = Uuid)]
    customer_id: CustomerId,
    #[diesel(sql_type = Uuid)]
    order_id: OrderId,
    #[diesel(sql_type = Timestamptz)]
    created_at: DateTime<Utc>,
    #[diesel(sql_type = Bool)]
    is_overdue: bool,
    #[diesel(sql_type = Text)]
    sku: Sku,
    #[diesel(sql_type = Nullable<Text>)]
    product_group: Option<String>,
    #[diesel(sql_type = Integer)]
    quantity: i32,
}

impl Purchase {
    fn units(&self) -> Units<'_> {
        Units { sku: &self.sku, group: self.product_group.as_deref(), quantity: self.quantity }
    }
}

/// What some customers have ordered of the products that some limits count.
#[derive(Default)]
pub struct Purchases {
    by_customer: HashMap<CustomerId, Vec<Purchase>>,
}

impl Purchases {
    /// Reads what the limits among `products` count, for an order that is placed `at` this time. It
    /// makes no query if there is no such limit.
    pub async fn load(
        tx: &mut Tx,
        customers: HashSet<CustomerId>,
        products: &Products,
        at: DateTime<Utc>,
    ) -> Result<Self> {
        let limited = Vec::from_iter(products.values().filter(|row| row.limit(at).is_some()));
        let since = limited.iter().filter_map(|product| product.limit_from).min();
        let Some(since) = since.filter(|_| !customers.is_empty()) else {
            return Ok(Self::default());
        };
        let mut purchases: Vec<Purchase> = statement(include_str!("purchases.sql"))
            .bind_each("customers", customers)
            .bind("since", since)
            .bind_each("skus", limited.iter().map(|product| product.sku.clone()))
            .bind_each("groups", limited.iter().filter_map(|product| product.group.clone()))
            .load(tx)
            .await?;
        let overdue = purchases.iter().filter(|purchase| purchase.is_overdue);
        let lapsed = lock_lapsed(tx, overdue.map(|purchase| purchase.order_id).collect()).await?;
        purchases.retain(|purchase| !lapsed.contains(&purchase.order_id));

        let mut by_customer = HashMap::<_, Vec<_>>::new();
        for purchase in purchases {
            by_customer.entry(purchase.customer_id).or_default().push(purchase);
        }
        Ok(Self { by_customer })
    }

    /// Checks that the customer may also have these lines, in an order placed `at` this time. It
    /// gives an error for each SKU that is past its limit.
    pub fn check(
        &self,
        customer: CustomerId,
        lines: &[OrderLine],
        products: &Products,
        at: DateTime<Utc>,
    ) -> Result<()> {
        let mut user_errors = UserErrors::default();
        let mut wanted = Vec::new();
        for product in limited_products(lines, products, at) {
            let Some(limit) = product.limit(at) else { continue };
            if wanted.is_empty() {
                let units = |line: &OrderLine| Some(products.get(&line.sku)?.units(line.quantity));
                wanted.extend(lines.iter().filter_map(units));
            }
            let counted =
                self.of(customer).filter(|had| Some(had.created_at) >= product.limit_from);
            user_errors.check(limit.check(&wanted, &Vec::from_iter(counted.map(Purchase::units))));
        }
        user_errors.finish()
    }

    /// Whether the count includes an overdue order that another transaction is changing. That may
    /// be a payment that came in time, or the order's expiry.
    pub fn is_in_doubt(&self, customer: CustomerId) -> bool {
        self.of(customer).any(|purchase| purchase.is_overdue)
    }

    fn of(&self, customer: CustomerId) -> impl Iterator<Item = &Purchase> {
        self.by_customer.get(&customer).into_iter().flatten()
    }
}

/// Checks that a guest may order these lines, with an error for each SKU that has a limit.
pub fn check_guest(lines: &[OrderLine], products: &Products, at: DateTime<Utc>) -> Result<()> {
    let mut user_errors = UserErrors::default();
    for limit in limited_products(lines, products, at).filter_map(|product| product.limit(at)) {
        user_errors.push(limit.needs_account());
    }
    user_errors.finish()
}

/// The products of these lines that have a limit, each once.
fn limited_products<'a>(
    lines: &[OrderLine],
    products: &'a Products,
    at: DateTime<Utc>,
) -> impl Iterator<Item = &'a ProductRow> {
    let mut seen = HashSet::new();
    let of_lines = lines.iter().filter_map(|line| products.get(&line.sku));
    of_lines.filter(move |&product| product.limit(at).is_some() && seen.insert(&product.sku))
}

/// Returns those of these overdue orders that can no longer be paid in time. A payment that began
/// before the deadline holds its order's lock, and one that gets the lock after this is late.
///
/// It does not wait, because the caller has locked products that such a payment needs.
async fn lock_lapsed(tx: &mut Tx, overdue: Vec<OrderId>) -> Result<HashSet<OrderId>> {
    if overdue.is_empty() {
        return Ok(HashSet::new());
    }
    let lapsed: Vec<OrderId> = statement(
        "SELECT id FROM orders
         WHERE id = ANY ($overdue) AND status <> 'PAID' AND expires_at <= clock_timestamp()
         FOR SHARE SKIP LOCKED",
    )
    .bind("overdue", overdue)
    .returns::<Uuid>()
    .load(tx)
    .await?;
    Ok(HashSet::from_iter(lapsed))
}
