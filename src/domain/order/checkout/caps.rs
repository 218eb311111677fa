//! Caps on what buyers hold without paying, so that nobody can reserve all the stock.
//!
//! They apply to a customer, or to all the guests of an IP network, since anyone can get a new
//! guest token. What a buyer holds is counted under the lock that serializes their checkouts, so
//! the caps hold across tabs and instances.

use std::collections::HashMap;

use diesel::sql_types::{BigInt, Text, Uuid};

use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::CustomerId,
    },
    domain::cart::Contents,
    infra::db::{Conn, prelude::*, statement},
};

/// The most unpaid orders that a buyer may have, and the most units in all of them together.
#[derive(Clone, Copy)]
pub struct UnpaidCaps {
    pub orders: u32,
    pub units: u32,
}

impl UnpaidCaps {
    /// Checks that no single order is larger than the cap on units. Paying another order would not
    /// help such a buyer, so they get a message of their own.
    pub(super) fn check_size_of(&self, cart: &Contents) -> Result<(), UserError> {
        if selected_units(cart) > self.units.into() {
            return Err(exceeded(format!("An order can have at most {} units.", self.units)));
        }
        Ok(())
    }

    /// Checks that a customer who has `held` may have another unpaid order of this many units.
    pub(in crate::domain::order) fn check_customer(
        &self,
        held: Held,
        units: i64,
    ) -> Result<(), UserError> {
        let message = if held.orders >= self.orders.into() {
            format!("You have {} unpaid orders. Pay or cancel one first.", held.orders)
        } else if held.units + units > self.units.into() {
            format!(
                "Unpaid orders can hold at most {} units, and yours hold {}. Pay or cancel one first.",
                self.units, held.units
            )
        } else {
            return Ok(());
        };
        Err(exceeded(message))
    }

    /// Checks that a guest, whose network has `held`, may order the cart's selected lines. The
    /// messages give no numbers about the other guests.
    pub(super) fn check_guest(&self, held: Held, cart: &Contents) -> Result<(), UserError> {
        let max_units = i64::from(self.units);
        let new_units = selected_units(cart);
        let message = if new_units > max_units {
            format!("A guest can order at most {max_units} units. Sign in to order more.")
        } else if held.orders >= self.orders.into() || held.units + new_units > max_units {
            "Guests on this network have too much unpaid. Pay or cancel an order, or sign in."
                .into()
        } else {
            return Ok(());
        };
        Err(exceeded(message))
    }
}

fn exceeded(message: String) -> UserError {
    UserErrorCode::LimitExceeded.because(message)
}

pub fn selected_units(cart: &Contents) -> i64 {
    cart.selected().map(|line| i64::from(line.quantity)).sum()
}

/// What a customer, or the guests of one network, have ordered and not paid.
#[derive(Clone, Copy, Default, QueryableByName)]
pub struct Held {
    #[diesel(sql_type = BigInt)]
    orders: i64,
    #[diesel(sql_type = BigInt)]
    units: i64,
}

impl Held {
    /// Counts a new order of the cart's selected lines.
    pub fn add_order_of(&mut self, cart: &Contents) {
        self.orders += 1;
        self.units += selected_units(cart);
    }
}

#[derive(QueryableByName)]
struct CustomerRow {
    #[diesel(sql_type = Uuid)]
    buyer: CustomerId,
    #[diesel(embed)]
    held: Held,
}

/// Counts what each customer holds. No checkout can add to that while `conn` has locked their carts.
pub async fn held_by_customer(
    mut conn: &Conn,
    ids: Vec<CustomerId>,
) -> Result<HashMap<CustomerId, Held>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    // `ended_at IS NULL` makes Postgres use the index `unpaid_orders_by_customer`. With a condition
    // on `status`, it may scan every customer's unpaid orders, and a rush creates many.
    let rows: Vec<CustomerRow> = statement(
        "SELECT buyer, held.orders, held.units
         FROM unnest($buyers::uuid[]) AS buyer, LATERAL (
             SELECT count(*) AS orders, coalesce(sum(units), 0) AS units FROM orders
             WHERE customer_id = buyer AND ended_at IS NULL AND expires_at > clock_timestamp()
         ) AS held",
    )
    .bind("buyers", ids)
    .load(&mut conn)
    .await?;
    Ok(rows.into_iter().map(|row| (row.buyer, row.held)).collect())
}

#[derive(QueryableByName)]
struct NetworkRow {
    #[diesel(sql_type = Text)]
    network: String,
    #[diesel(embed)]
    held: Held,
}

/// Counts what each network's guests hold. That cannot grow while `conn` has the networks' advisory
/// locks.
pub async fn held_by_network(
    mut conn: &Conn,
    networks: Vec<String>,
) -> Result<HashMap<String, Held>> {
    // `OFFSET 0` makes Postgres go from each of the network's guests to their order, by the index
    // `unpaid_orders_by_customer`. With a join, it may scan everybody's unpaid orders.
    let rows: Vec<NetworkRow> = statement(
        "SELECT network, count(*) AS orders, sum(units) AS units
         FROM guest_checkouts AS guest, LATERAL (
             SELECT units FROM orders
             WHERE customer_id = guest.customer_id AND ended_at IS NULL AND expires_at > clock_timestamp()
             OFFSET 0
         ) AS unpaid
         WHERE network = ANY ($networks) GROUP BY network",
    )
    .bind("networks", networks)
    .load(&mut conn)
    .await?;
    Ok(rows.into_iter().map(|row| (row.network, row.held)).collect())
}
