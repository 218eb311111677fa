//! The checkout of signed-in customers. The order and the emptied cart commit together.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::{BigInt, Uuid};

use super::{Checkout, OrderBatch, Placed, Terms, cart_empty};
use crate::{
    common::{
        error::{Result, UserErrorCode, UserErrors},
        ids::CustomerId,
    },
    domain::{
        account::{Customer, customer::update_emails},
        cart::{
            Contents,
            customer::{self, CartsById},
        },
        order::{Order, Orders},
    },
    infra::{
        db::{
            self, Conn, Locking, Tx,
            idempotency::{IdempotencyKey, UsedKeys},
            prelude::*,
            statement,
        },
        group_commit::{Job, Outcome, Progress},
    },
};

pub struct CustomerCheckout {
    buyer: Customer,
    key: IdempotencyKey,
    terms: Terms,
}

impl Orders {
    pub async fn checkout(&self, buyer: &Customer, input: Checkout) -> Result<Order> {
        let (key, terms) = self.check_input(input, UserErrors::default())?;
        let scope = [&buyer.id.to_string(), "checkout"];
        let key = IdempotencyKey::new("idempotencyKey", &key, scope, &terms)?;
        let job = CustomerCheckout { buyer: buyer.clone(), key, terms };
        let (placed, cart) = self.checkouts.run(job).await?;
        // A retry publishes too, since the first try may have died before it did so.
        self.carts.publish_one(buyer.id, &cart).await;
        placed.order(self).await
    }

    /// Stops one person from holding all the stock without paying.
    fn check_unpaid(&self, unpaid: i64) -> Result<()> {
        if unpaid < self.max_unpaid.into() {
            return Ok(());
        }
        let message = format!("You have {unpaid} unpaid orders. Pay or cancel one first.");
        Err(UserErrorCode::LimitExceeded.because(message).into())
    }
}

impl Job for CustomerCheckout {
    type Owner = Orders;
    /// Also what is left in the cart.
    type Output = (Placed, Arc<Contents>);

    async fn commit_all(
        orders: &Arc<Orders>,
        mut tx: Tx,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<Outcome<Self::Output>>> {
        let ids = Vec::from_iter(jobs.iter().map(|job| job.buyer.id));
        let mut carts = customer::lock(&mut tx, ids.clone(), locking).await?;
        let keys = Vec::from_iter(jobs.iter().map(|job| &job.key));
        let (keys, unpaid, now) =
            tokio::join!(UsedKeys::among(&tx, keys), count_unpaid(&tx, ids), db::now(&tx));
        let (keys, mut unpaid, now) = (keys?, unpaid?, now?);
        let wanted = jobs.iter().filter_map(|job| Some((&job.key, &**carts.get(&job.buyer.id)?)));
        let wanted = wanted.collect();
        let mut batch = OrderBatch::lock(orders, &mut tx, locking, keys, wanted).await?;

        // A customer's second tab sees the cart and the keys as their first has left them.
        let (mut changed, mut buyers) = (CartsById::new(), Vec::new());
        let mut check_out = |Self { buyer, key, terms }: &Self| {
            let cart = match carts.get_mut(&buyer.id) {
                Some(cart) => cart,
                None if locking == Locking::Skip => return Ok(Progress::Blocked),
                None => return Err(cart_empty().into()),
            };
            if let Some(id) = batch.first_order(key)? {
                return Ok(Progress::Done((id, cart.clone())));
            }
            let kept = cart.lines.iter().filter(|line| !line.selected).cloned().collect();
            let rest = cart.with_lines(kept).ok_or_else(cart_empty)?;
            orders.check_unpaid(unpaid.get(&buyer.id).copied().unwrap_or(0))?;
            if batch.is_blocked(cart) {
                return Ok(Progress::Blocked);
            }
            let id = batch.add(buyer, key, cart, terms)?;
            *unpaid.entry(buyer.id).or_default() += 1;
            *cart = Arc::new(rest);
            changed.insert(buyer.id, cart.clone());
            buyers.push(buyer.clone());
            Ok(Progress::Done((id, cart.clone())))
        };
        let outcomes: Vec<Outcome<_>> = jobs.iter().map(|job| check_out(job)).collect();

        update_emails(&mut tx, &Vec::from_iter(&buyers));
        orders.carts.save(&mut tx, &changed)?;
        let mut new = batch.commit(tx, now).await?;
        let mut with_order = |(id, cart)| (Placed::take(id, &mut new), cart);
        Ok(outcomes.into_iter().map(|outcome| Ok(outcome?.map(&mut with_order))).collect())
    }
}

async fn count_unpaid(mut conn: &Conn, ids: Vec<CustomerId>) -> Result<HashMap<CustomerId, i64>> {
    // With the status in WHERE, Postgres may read every unpaid order, and a rush makes many.
    let counts = statement(
        "SELECT buyer, (
             SELECT count(*) FILTER (WHERE status = 'PENDING_PAYMENT' AND expires_at > clock_timestamp())
             FROM orders WHERE customer_id = buyer
         )
         FROM unnest(?::uuid[]) AS buyer",
    )
    .bind_next(ids)
    .returns::<(Uuid, BigInt)>()
    .load::<(CustomerId, i64)>(&mut conn);
    Ok(HashMap::from_iter(counts.await?))
}
