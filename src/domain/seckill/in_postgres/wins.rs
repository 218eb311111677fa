//! A sale's winners in Postgres, and the writing of their orders.

use std::{collections::HashMap, time::Duration};

use diesel::sql_types::Uuid;
use futures_util::FutureExt;

use super::{Sale, Seckills, claim::Claim, sale::Item};
use crate::{
    common::{
        error::{Error, Result},
        ids::{CustomerId, OrderId, SaleId, Sku},
        money::Amount,
    },
    domain::{
        account::{
            Customer,
            customer::{ensure_rows, update_emails, with_latest_emails},
        },
        order::{NewOrder, OrderLine},
    },
    infra::db::{
        self, Conn, Tx,
        prelude::*,
        schema::{customers, products, seckill_wins},
        statement,
    },
};

/// A claim that is about to get its order.
pub(super) struct Win {
    pub sale_id: SaleId,
    pub claim: Claim,
    pub by_entry: bool,
    sku: Sku,
    price: Amount,
    time_to_pay: Duration,
}

impl Win {
    pub fn new(sale: &Sale, item: &Item, mut claim: Claim, by_entry: bool) -> Self {
        // One ticket a person holds only where everybody must show a pass.
        claim.person.take_if(|_| !sale.pass_required);
        let time_to_pay = Duration::from_secs(sale.payment_window_seconds.unsigned_abs().into());
        Self {
            sale_id: sale.id,
            claim,
            by_entry,
            sku: item.sku.clone(),
            price: item.price,
            time_to_pay,
        }
    }
}

impl Seckills {
    /// Writes the orders, for sales that `tx` has locked. Returns the position and the error of each
    /// win whose order cannot be written; the others are not affected.
    pub(super) async fn place_orders(
        &self,
        tx: &mut Tx,
        wins: &[Win],
    ) -> Result<Vec<(usize, Error)>> {
        tx.isolate_failures(self, wins, |this, tx, wins| this.place_all(tx, wins).boxed()).await
    }

    async fn place_all(&self, tx: &mut Tx, wins: &[Win]) -> Result<()> {
        let claimed = wins.iter().map(|win| (&win.claim.customer, win.claim.made_at())).collect();
        let customers = with_latest_emails(tx, claimed).await?;
        let winners = Vec::from_iter(&customers);
        ensure_rows(tx, &winners).await?;
        update_emails(tx, &winners);
        let mut skus = Vec::from_iter(wins.iter().map(|win| &win.sku));
        skus.dedup();
        let names = products::table
            .filter(products::sku.eq_any(skus))
            .select((products::sku, products::name));
        let names: HashMap<Sku, String> = names.load(tx).await?.into_iter().collect();
        let order = |(win, customer): (&Win, Customer)| NewOrder {
            id: win.claim.id,
            customer,
            seckill_id: Some(win.sale_id),
            time_to_pay: win.time_to_pay,
            lines: vec![OrderLine {
                sku: win.sku.clone(),
                name: names.get(&win.sku).cloned().unwrap_or_default(),
                quantity: win.claim.quantity,
                unit_price: win.price,
            }],
            shipping_address: None,
            attributes: Vec::new(),
        };
        let (orders, now) = (wins.iter().zip(customers).map(order).collect(), db::now(tx).await?);
        self.orders.place(tx, orders, now).await?;
        statement(
            "INSERT INTO seckill_wins (seckill_id, by_entry, customer_id, order_id, item, quantity, key_hash, person)
             SELECT * FROM unnest(?::uuid[], ?::boolean[], ?::uuid[], ?::uuid[], ?::integer[], ?::integer[], ?::text[], ?::text[])",
        )
        .bind_next_each(wins.iter().map(|win| win.sale_id))
        .bind_next_each(wins.iter().map(|win| win.by_entry))
        .bind_next_each(wins.iter().map(|win| win.claim.customer.id))
        .bind_next_each(wins.iter().map(|win| win.claim.id))
        .bind_next_each(wins.iter().map(|win| win.claim.item))
        .bind_next_each(wins.iter().map(|win| win.claim.quantity))
        .bind_next_each(wins.iter().map(|win| win.claim.key_hash.clone()))
        .bind_next_each(wins.iter().map(|win| win.claim.person.clone()))
        .execute(tx)
        .await?;
        Ok(())
    }
}

/// The order that each of these customers has won in each of these sales, if any.
pub(super) async fn orders_of(
    conn: &mut Conn,
    pairs: Vec<(SaleId, CustomerId)>,
) -> Result<HashMap<(SaleId, CustomerId), OrderId>> {
    let rows: Vec<(SaleId, CustomerId, OrderId)> = statement(
        "SELECT seckill_id, customer_id, order_id
         FROM unnest(?::uuid[], ?::uuid[]) AS asked (seckill_id, customer_id), LATERAL (
             SELECT order_id FROM seckill_wins AS win
             WHERE (win.seckill_id, win.customer_id) = (asked.seckill_id, asked.customer_id) LIMIT 1
         ) AS won",
    )
    .bind_next_each(pairs.iter().map(|(sale, _)| *sale))
    .bind_next_each(pairs.iter().map(|(_, customer)| *customer))
    .returns::<(Uuid, Uuid, Uuid)>()
    .load(conn)
    .await?;
    Ok(rows.into_iter().map(|(sale, customer, order)| ((sale, customer), order)).collect())
}

/// The claims that won by way of Redis: all, or those of some customers.
pub(super) async fn first_come(
    conn: &mut Conn,
    sale: SaleId,
    among: Option<&[CustomerId]>,
) -> Result<Vec<Claim>> {
    use seckill_wins::*;
    let mut query = table
        .inner_join(customers::table)
        .filter(seckill_id.eq(sale).and(by_entry.eq(false)))
        .select((order_id, Customer::as_select(), quantity, key_hash, person, item))
        .into_boxed();
    if let Some(among) = among {
        query = query.filter(customer_id.eq_any(among));
    }
    Ok(query.load(conn).await?)
}
