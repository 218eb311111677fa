//! Gives a drawn sale's entrants their orders, in rank order: first the winners, and then a unit
//! to each of those who wait, as units come back.

use chrono::{DateTime, Utc};
use diesel::sql_types::{Integer, Nullable, Text, Uuid};

use crate::{
    common::{
        error::{Error, Result},
        ids::{OrderId, SaleId},
    },
    domain::{
        account::Customer,
        seckill::{Item, Sale, Seckills, claim::Claim, wins::Win},
    },
    infra::db::{Conn, Tx, prelude::*, statement},
};

const ORDERS_PER_TRANSACTION: i64 = 1_000;
/// If more entrants than this fail in a row, the fault is not theirs. Serving then stops until it
/// is mended, rather than reject everybody who waits.
const MOST_FAILURES_IN_A_ROW: u32 = 3;

impl Seckills {
    pub(super) async fn serve_entrants(
        &self,
        tx: &mut Tx,
        sale: &mut Sale,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let due: Vec<_> = (0..)
            .zip(&sale.items)
            .map(|(position, item)| (position, sale.entrants_to_serve(item, now)))
            .filter(|(_, due)| *due > 0)
            .collect();
        let share = ORDERS_PER_TRANSACTION / due.len().max(1) as i64;
        let (is_open, mut wins) = (sale.is_open(now), Vec::new());
        for (position, most) in due {
            let Some(mut item) = sale.item(position).cloned() else { continue };
            let next =
                next_entries(tx, sale.id, position, &item.entrants.served_up_to, most.min(share))
                    .await?;
            if next.is_empty() {
                return Err(Error::internal("a sale counts entrants that it does not have"));
            }
            for (rank, claim) in next {
                let Some(quantity) = item.serve(&rank, claim.quantity, is_open) else { break };
                wins.push(Win::new(sale, &item, Claim { quantity, ..claim }, true));
            }
            sale.item_mut(position).into_iter().for_each(|own| *own = item.clone());
        }

        let mut failures = self.place_orders(tx, &wins).await?.into_iter().peekable();
        for (index, Win { claim, .. }) in wins.iter().enumerate() {
            let (id, Some(item)) = (sale.id, sale.item_mut(claim.item)) else { continue };
            let Some((_, error)) = failures.next_if(|(failed, _)| *failed == index) else {
                item.entrants.failures = 0;
                continue;
            };
            item.entrants.failures += 1;
            if item.entrants.failures > MOST_FAILURES_IN_A_ROW {
                return Err(error);
            }
            tracing::error!(sale = %id, customer = %claim.customer.id, %error, "an entrant's order cannot be written");
            item.ordered -= i64::from(claim.quantity);
            item.entrants.ordered -= i64::from(claim.quantity);
            statement("UPDATE seckill_entries SET rejection = 'INTERRUPTED' WHERE seckill_id = ? AND customer_id = ?")
                .bind_next(id)
                .bind_next(claim.customer.id)
                .execute(tx)
                .await?;
        }
        Ok(())
    }
}

impl Item {
    /// Counts the order of the next entrant in rank order, and returns its units. `None` if they
    /// must go on waiting.
    fn serve(&mut self, rank: &str, asked: i32, is_open: bool) -> Option<i32> {
        let units = match self.entrants.units_won(rank, asked) {
            Some(units) => {
                self.entrants.owed -= i64::from(units);
                units
            }
            None if is_open && self.available() > 0 => {
                self.entrants.waiting -= 1;
                1
            }
            None => return None,
        };
        self.ordered += i64::from(units);
        self.entrants.ordered += i64::from(units);
        rank.clone_into(&mut self.entrants.served_up_to);
        Some(units)
    }
}

/// The next entrants of an item after a rank, each with their rank. Those who left are passed over.
async fn next_entries(
    conn: &mut Conn,
    sale_id: SaleId,
    item: i32,
    after: &str,
    most: i64,
) -> Result<Vec<(String, Claim)>> {
    let rows: Vec<(String, OrderId, Customer, i32, Option<String>)> = statement(
        "SELECT encode(rank, 'hex'), claim_id, id, email, issuer, subject, quantity, person
         FROM seckill_entries, LATERAL (SELECT * FROM customers WHERE id = customer_id LIMIT 1) AS customer
         WHERE seckill_id = ? AND item = ? AND rank > decode(?, 'hex') AND rejection IS NULL
         ORDER BY rank LIMIT ?",
    )
    .bind_next(sale_id)
    .bind_next(item)
    .bind_next(after.to_owned())
    .bind_next(most)
    .returns::<(Text, Uuid, (Uuid, Nullable<Text>, Nullable<Text>, Nullable<Text>), Integer, Nullable<Text>)>()
    .load(conn)
    .await?;
    let entry = |(rank, id, customer, quantity, person)| {
        (rank, Claim { id, customer, quantity, key_hash: None, person, item })
    };
    Ok(rows.into_iter().map(entry).collect())
}
