//! Writes the orders of a sale's winners, whether Redis admitted them or a draw chose them.

use std::collections::HashMap;

use futures_util::FutureExt;

use super::{
    Seckills,
    in_postgres::{
        entry_details,
        wins::{self, Win},
    },
    ticket::EntryDetails,
};
use crate::{
    common::{
        error::{Error, Result},
        ids::Sku,
    },
    domain::{
        account::{
            Customer,
            customer::{ensure_rows, update_emails, with_latest_emails},
        },
        catalog::ProductRow,
        order::{NewOrder, OrderLine},
    },
    infra::db::{self, Tx, prelude::*, schema::products},
};

impl Seckills {
    /// Writes the orders, for sales that `tx` has locked. Returns the error of each win whose order
    /// cannot be written for a fault in its own data, by its index in `wins`. The other wins are not
    /// affected. Any other fault fails the call, so that nobody is rejected for it.
    pub(super) async fn place_orders(
        &self,
        tx: &mut Tx,
        wins: &[Win],
    ) -> Result<HashMap<usize, Error>> {
        let stand_in =
            |win: &Win| Win { claim: win.claim.stand_in(), sku: win.sku.clone(), ..*win };
        let failures = tx.isolate_failures(self, wins, stand_in, |this, tx, wins| {
            this.place_all_or_fail(tx, wins).boxed()
        });
        Ok(failures.await?.into_iter().collect())
    }

    async fn place_all_or_fail(&self, tx: &mut Tx, wins: &[Win]) -> Result<()> {
        // A claim may be old, so use the customer's stored email if it has changed since.
        let as_claimed =
            wins.iter().map(|win| (&win.claim.customer, win.claim.made_at())).collect();
        let customers = with_latest_emails(tx, as_claimed).await?;
        let winners = Vec::from_iter(&customers);
        ensure_rows(tx, &winners).await?;
        update_emails(tx, &winners);

        let products = products_of(tx, wins).await?;
        let mut details = entry_details::of_wins(tx, wins).await?;
        let order = |(win, customer): (&Win, Customer)| {
            let product = products.get(&win.sku);
            let product = product.ok_or_else(|| Error::internal("a sale's product has no row"))?;
            let EntryDetails { shipping_address, attributes } =
                details.remove(&win.claim.id).unwrap_or_default();
            Ok(NewOrder {
                id: win.claim.id,
                customer,
                seckill_id: Some(win.sale_id),
                time_to_pay: win.time_to_pay,
                currency: win.price.currency,
                // The sale has reserved these units, whatever the product has become since.
                lines: vec![OrderLine {
                    holds_stock: true,
                    ..OrderLine::new(product, win.claim.quantity, win.price.amount)
                }],
                discount_code: None,
                shipping_address,
                attributes,
            })
        };
        let orders = wins.iter().zip(customers).map(order).collect::<Result<_>>()?;
        let now = db::now(tx).await?;
        self.orders.place(tx, orders, now).await?;
        wins::insert(tx, wins).await
    }
}

async fn products_of(tx: &mut Tx, wins: &[Win]) -> Result<HashMap<Sku, ProductRow>> {
    let mut skus = Vec::from_iter(wins.iter().map(|win| &win.sku));
    skus.dedup();
    let rows = products::table.filter(products::sku.eq_any(skus)).select(ProductRow::as_select());
    Ok(rows.load(tx).await?.into_iter().map(|row| (row.sku.clone(), row)).collect())
}
