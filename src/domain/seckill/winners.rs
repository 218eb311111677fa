//! Writes the orders of a sale's winners, whether Redis admitted them or a draw chose them.

use std::collections::HashMap;

use futures_util::FutureExt;

use super::{
    Seckills,
    in_postgres::wins::{self, Win},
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

        let names = product_names(tx, wins).await?;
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
        let orders = wins.iter().zip(customers).map(order).collect();
        let now = db::now(tx).await?;
        self.orders.place(tx, orders, now).await?;
        wins::insert(tx, wins).await
    }
}

async fn product_names(tx: &mut Tx, wins: &[Win]) -> Result<HashMap<Sku, String>> {
    let mut skus = Vec::from_iter(wins.iter().map(|win| &win.sku));
    skus.dedup();
    let names =
        products::table.filter(products::sku.eq_any(skus)).select((products::sku, products::name));
    Ok(names.load(tx).await?.into_iter().collect())
}
