//! Limits on the unpaid orders of guests. Anyone can get a new guest token, so the limits apply to
//! the client's IP network and not to the token.

use std::collections::HashMap;

use diesel::sql_types::{BigInt, Text};

use crate::{
    common::error::{Result, UserErrorCode},
    infra::db::{Conn, prelude::*, statement},
};

/// The most unpaid orders and units that all the guests of one network may have together.
#[derive(Clone, Copy)]
pub struct GuestCaps {
    pub unpaid_orders: u32,
    pub unpaid_units: u32,
}

impl GuestCaps {
    /// Checks that a network may have one more order, of `new_units` units.
    pub(super) fn check(&self, unpaid: NetworkUnpaid, new_units: i64) -> Result<()> {
        let max_orders = i64::from(self.unpaid_orders);
        let max_units = i64::from(self.unpaid_units);
        let message = if new_units > max_units {
            format!("A guest can order at most {max_units} units. Sign in to order more.")
        } else if unpaid.orders >= max_orders || unpaid.units + new_units > max_units {
            "Guests on this network have too much unpaid. Pay or cancel an order, or sign in."
                .into()
        } else {
            return Ok(());
        };
        Err(UserErrorCode::LimitExceeded.because(message).into())
    }
}

/// What the guests of one network have ordered and not paid.
#[derive(Clone, Copy, Default, QueryableByName)]
pub struct NetworkUnpaid {
    #[diesel(sql_type = BigInt)]
    pub orders: i64,
    #[diesel(sql_type = BigInt)]
    pub units: i64,
}

#[derive(QueryableByName)]
struct NetworkRow {
    #[diesel(sql_type = Text)]
    network: String,
    #[diesel(embed)]
    unpaid: NetworkUnpaid,
}

/// Counts each network's unpaid orders and units. The counts cannot grow while `conn` holds the
/// networks' advisory locks.
pub async fn unpaid_by_network(
    mut conn: &Conn,
    networks: Vec<String>,
) -> Result<HashMap<String, NetworkUnpaid>> {
    let rows: Vec<NetworkRow> = statement(
        "SELECT network, count(*) AS orders, sum(units) AS units
         FROM guest_checkouts JOIN orders USING (customer_id)
         WHERE network = ANY ($networks) AND status = 'PENDING_PAYMENT' AND expires_at > clock_timestamp()
         GROUP BY network",
    )
    .bind("networks", networks)
    .load(&mut conn)
    .await?;
    Ok(rows.into_iter().map(|row| (row.network, row.unpaid)).collect())
}
