//! The table `seckill_wins`. Its primary key ensures that a customer wins a sale at most once.

use std::{collections::HashMap, time::Duration};

use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId, Sku},
        money::{Currency, Money},
    },
    domain::{
        account::Customer,
        seckill::{
            sale::{Item, Sale},
            ticket::Claim,
        },
    },
    infra::db::{
        Conn, Tx,
        prelude::*,
        schema::{customers, seckill_wins},
        statement,
    },
};

/// A claim that is about to get its order, and the terms of that order.
pub struct Win {
    pub sale_id: SaleId,
    pub claim: Claim,
    pub won_by: WonBy,
    pub sku: Sku,
    pub price: Money,
    pub time_to_pay: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WonBy {
    /// Redis admitted the claim, at once or from the waitlist.
    Admission,
    /// The claim is an entry in the sale's draw, and Redis never knew it.
    Entry,
}

impl Win {
    /// Returns `None` if the item has no price in the claim's currency.
    pub fn new(sale: &Sale, item: &Item, mut claim: Claim, won_by: WonBy) -> Option<Self> {
        let price = item.price_in(claim.currency)?;
        // The limit of one ticket for each `person` applies only if the sale requires a pass.
        if !sale.pass_required {
            claim.person = None;
        }
        Some(Self {
            sale_id: sale.id,
            claim,
            won_by,
            sku: item.sku.clone(),
            price,
            time_to_pay: Duration::from_secs(sale.payment_window_seconds.unsigned_abs().into()),
        })
    }
}

pub async fn insert(tx: &mut Tx, wins: &[Win]) -> Result<()> {
    statement(
        "INSERT INTO seckill_wins (seckill_id, by_entry, customer_id, order_id, item, quantity, key_hash, person, currency)
         SELECT * FROM unnest($sale_ids::uuid[], $by_entry::boolean[], $customer_ids::uuid[], $order_ids::uuid[],
                              $items::integer[], $quantities::integer[], $key_hashes::text[], $people::text[],
                              $currencies::text[])",
    )
    .bind_each("sale_ids", wins.iter().map(|win| win.sale_id))
    .bind_each("by_entry", wins.iter().map(|win| win.won_by == WonBy::Entry))
    .bind_each("customer_ids", wins.iter().map(|win| win.claim.customer.id))
    .bind_each("order_ids", wins.iter().map(|win| win.claim.id))
    .bind_each("items", wins.iter().map(|win| win.claim.item))
    .bind_each("quantities", wins.iter().map(|win| win.claim.quantity))
    .bind_each("key_hashes", wins.iter().map(|win| win.claim.key_hash.clone()))
    .bind_each("people", wins.iter().map(|win| win.claim.person.clone()))
    .bind_each("currencies", wins.iter().map(|win| win.claim.currency))
    .execute(tx)
    .await?;
    Ok(())
}

/// One customer in one sale.
#[derive(Clone, Copy, PartialEq, Eq, Hash, QueryableByName)]
#[diesel(table_name = seckill_wins)]
pub struct SaleCustomer {
    pub seckill_id: SaleId,
    pub customer_id: CustomerId,
}

#[derive(QueryableByName)]
#[diesel(table_name = seckill_wins)]
struct WonOrder {
    #[diesel(embed)]
    buyer: SaleCustomer,
    order_id: OrderId,
}

/// Returns the order id of each of these buyers who has already won.
pub async fn orders_of(
    conn: &mut Conn,
    buyers: &[SaleCustomer],
) -> Result<HashMap<SaleCustomer, OrderId>> {
    let rows: Vec<WonOrder> = statement(
        "SELECT seckill_id, customer_id, order_id
         FROM unnest($sale_ids::uuid[], $customer_ids::uuid[]) AS asked (seckill_id, customer_id), LATERAL (
             SELECT order_id FROM seckill_wins AS win
             WHERE (win.seckill_id, win.customer_id) = (asked.seckill_id, asked.customer_id) LIMIT 1
         ) AS won",
    )
    .bind_each("sale_ids", buyers.iter().map(|buyer| buyer.seckill_id))
    .bind_each("customer_ids", buyers.iter().map(|buyer| buyer.customer_id))
    .load(conn)
    .await?;
    Ok(rows.into_iter().map(|row| (row.buyer, row.order_id)).collect())
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = seckill_wins)]
struct WinRow {
    order_id: OrderId,
    #[diesel(embed)]
    customer: Customer,
    quantity: i32,
    key_hash: Option<String>,
    person: Option<String>,
    currency: Option<Currency>,
    item: i32,
}

/// Whose wins to read.
pub enum WhoseWins<'a> {
    All,
    Among(&'a [CustomerId]),
}

/// The claims that Redis admitted and that have their orders. A draw's entrants are left out.
pub async fn confirmed_admissions(
    conn: &mut Conn,
    sale_id: SaleId,
    winners: WhoseWins<'_>,
) -> Result<Vec<Claim>> {
    let mut query = seckill_wins::table
        .inner_join(customers::table)
        .filter(seckill_wins::seckill_id.eq(sale_id).and(seckill_wins::by_entry.eq(false)))
        .select(WinRow::as_select())
        .into_boxed();
    if let WhoseWins::Among(customer_ids) = winners {
        query = query.filter(seckill_wins::customer_id.eq_any(customer_ids));
    }
    let rows: Vec<WinRow> = query.load(conn).await?;
    let claim = |row: WinRow| {
        let WinRow { order_id, customer, quantity, key_hash, person, currency, item } = row;
        Claim { id: order_id, customer, quantity, key_hash, person, currency, item }
    };
    Ok(rows.into_iter().map(claim).collect())
}
