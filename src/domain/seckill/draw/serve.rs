//! Gives a drawn sale's entrants their orders, in rank order: first the winners, and then a unit
//! to each of those who wait, as units come back.

use chrono::{DateTime, Utc};
use diesel::sql_types::Text;

use super::ranking;
use crate::{
    common::error::{Error, Result},
    domain::seckill::{
        Seckills,
        in_postgres::{
            ClaimRow,
            wins::{Win, WonBy},
        },
        sale::{Item, Sale},
        ticket::{Claim, RejectionCode},
    },
    infra::db::{Conn, Tx, prelude::*, schema::seckill_entries, statement},
};

const ORDERS_PER_TRANSACTION: i64 = 1_000;
/// How many entrants more than it needs a query looks at, in case some have left.
const SPARE_ENTRANTS: usize = 100;

impl Sale {
    /// Whether the sale is neither paused nor ended. Only then are its waiters served.
    pub(super) fn is_active(&self, now: DateTime<Utc>) -> bool {
        !self.paused && !self.has_ended(now)
    }

    /// An upper bound on how many of an item's entrants can get an order now. The winners of a
    /// sale that was active at its draw get theirs even if it is paused or ended afterwards.
    pub(super) fn entrants_to_serve(&self, item: &Item, now: DateTime<Utc>) -> i64 {
        if self.are_orders_stopped() {
            return 0;
        }
        let waiters =
            if self.is_active(now) { item.draw.entrants_waiting.min(item.available()) } else { 0 };
        item.draw.owed_to_winners + waiters
    }
}

impl Seckills {
    /// Writes one transaction's worth of orders, and counts them in `sale` for the caller to save.
    pub(super) async fn serve_entrants(
        &self,
        tx: &mut Tx,
        sale: &mut Sale,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let wins = next_wins(tx, sale, now).await?;
        for (index, error) in self.place_orders(tx, &wins).await? {
            let Some(Win { sale_id, claim, .. }) = wins.get(index) else { continue };
            let Some(item) = sale.item_mut(claim.item) else { continue };
            tracing::error!(sale = %sale_id, customer = %claim.customer.id, %error, "an entrant's order cannot be written");
            item.ordered -= i64::from(claim.quantity);
            item.draw.ordered_by_entrants -= i64::from(claim.quantity);
            diesel::update(seckill_entries::table.find((*sale_id, claim.customer.id)))
                .set(seckill_entries::rejection.eq(RejectionCode::Interrupted))
                .execute(tx)
                .await?;
        }
        Ok(())
    }
}

/// Chooses the next entrants of each item, and counts their units as ordered. The items that have
/// anybody to serve get equal shares of the transaction.
async fn next_wins(conn: &mut Conn, sale: &mut Sale, now: DateTime<Utc>) -> Result<Vec<Win>> {
    let is_active = sale.is_active(now);
    let busy_items = sale.items.iter().filter(|item| sale.entrants_to_serve(item, now) > 0).count();
    let orders_per_item = ORDERS_PER_TRANSACTION / busy_items.max(1) as i64;

    let mut wins = Vec::new();
    let mut items = sale.items.clone();
    for (position, item) in (0..).zip(&mut items) {
        let most = sale.entrants_to_serve(item, now).min(orders_per_item);
        if most <= 0 {
            continue;
        }
        let entrants = next_entrants(conn, sale, position, item, most).await?;
        if entrants.is_empty() {
            return Err(Error::internal("a sale counts entrants that it does not have"));
        }
        for RankedClaim { claim, hex_rank } in entrants {
            let claim = Claim::from(claim);
            let quantity = if let Some(units) = item.draw.units_won(&hex_rank, claim.quantity) {
                item.draw.owed_to_winners -= i64::from(units);
                units
            } else if is_active && item.available() > 0 {
                item.draw.entrants_waiting -= 1;
                1
            } else {
                break;
            };
            item.ordered += i64::from(quantity);
            item.draw.ordered_by_entrants += i64::from(quantity);
            item.draw.last_served_rank = hex_rank;
            let win = Win::new(sale, item, Claim { quantity, ..claim }, WonBy::Entry);
            wins.push(win.ok_or_else(|| Error::internal("an entry's item lacks its currency"))?);
        }
    }
    sale.items = items;
    Ok(wins)
}

#[derive(QueryableByName)]
struct RankedClaim {
    #[diesel(embed)]
    claim: ClaimRow,
    #[diesel(sql_type = Text)]
    hex_rank: String,
}

/// Up to `most` of the entrants who rank next after the last one served. Those who left are passed
/// over. The result is empty only if nobody remains.
async fn next_entrants(
    conn: &mut Conn,
    sale: &Sale,
    position: i32,
    item: &Item,
    most: i64,
) -> Result<Vec<RankedClaim>> {
    let mut after_rank = item.draw.last_served_rank.clone();
    loop {
        let count = most as usize + SPARE_ENTRANTS;
        let mut ranked = ranking::after(conn, sale, vec![position], &after_rank, count).await?;
        let entrants: Vec<RankedClaim> = statement(
            "SELECT claim_id, item, quantity, person, currency, customer_id, email, issuer, subject, hex_rank
             FROM unnest($entry_ids::uuid[], $ranks::text[]) WITH ORDINALITY AS ranked (id, hex_rank, place),
                  LATERAL (SELECT * FROM seckill_entries WHERE entry_id = ranked.id LIMIT 1) AS entry,
                  LATERAL (SELECT * FROM customers WHERE customers.id = customer_id LIMIT 1) AS customer
             WHERE rejection IS NULL
             ORDER BY place LIMIT $most",
        )
        .bind_each("entry_ids", ranked.iter().map(|entry| entry.entry_id))
        .bind_each("ranks", ranked.iter().map(|entry| entry.rank.clone()))
        .bind("most", most)
        .load(conn)
        .await?;
        match ranked.pop() {
            Some(last) if entrants.is_empty() => after_rank = last.rank,
            _ => return Ok(entrants),
        }
    }
}
