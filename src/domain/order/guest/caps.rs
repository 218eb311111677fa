//! What guests may hold without paying. A guest token costs nothing, so the caps go by network.

use std::collections::HashMap;

use diesel::sql_types::{BigInt, Text};

use crate::{
    common::error::{Result, UserErrorCode},
    infra::db::{Conn, prelude::*, statement},
};

#[derive(Clone, Copy)]
pub struct Caps {
    pub unpaid_orders: u32,
    pub unpaid_units: u32,
}

/// What the guests of one network have ordered and not paid.
#[derive(Clone, Copy, Default, Queryable)]
pub(super) struct Unpaid {
    pub orders: i64,
    pub units: i64,
}

impl Unpaid {
    /// It is exact while `conn` holds the networks' locks.
    pub async fn by_network(
        mut conn: &Conn,
        networks: Vec<String>,
    ) -> Result<HashMap<String, Self>> {
        let sums = statement(
            "SELECT network, count(*), sum(units) FROM guest_checkouts JOIN orders USING (customer_id)
             WHERE network = ANY (?) AND status = 'PENDING_PAYMENT' AND expires_at > clock_timestamp()
             GROUP BY network",
        )
        .bind_next(networks)
        .returns::<(Text, (BigInt, BigInt))>()
        .load::<(String, Self)>(&mut conn);
        Ok(HashMap::from_iter(sums.await?))
    }
}

impl Caps {
    /// Refuses one more order of this many units.
    pub(super) fn check(&self, unpaid: Unpaid, units: i64) -> Result<()> {
        let Unpaid { orders, units: held } = unpaid;
        let message = if units > self.unpaid_units.into() {
            format!("A guest can order at most {} units. Sign in to order more.", self.unpaid_units)
        } else if orders >= self.unpaid_orders.into() || held + units > self.unpaid_units.into() {
            "Guests on this network have too much unpaid. Pay or cancel an order, or sign in."
                .into()
        } else {
            return Ok(());
        };
        Err(UserErrorCode::LimitExceeded.because(message).into())
    }
}
