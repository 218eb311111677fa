//! Runs a batch of checkouts in one transaction.
//!
//! The batch locks the buyers, reads their idempotency keys and unpaid orders, and locks the
//! discount codes and the products. It then runs the checkouts one by one in memory, so each sees
//! the carts, keys, codes and stock as the earlier ones left them. Everything is written together
//! at the end.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};

use super::{
    customers::LockedCustomers,
    guests::LockedGuests,
    input::cart_empty,
    request::{Buyer, CheckedOut, CheckoutJob, Placed, key_without_order},
    stock::LockedStock,
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, Sku, new_id},
    },
    domain::{
        cart::{Contents, Line},
        discount::{CodeOffer, CodeUser, Shopper, uses::LockedCodes},
        order::{
            NewOrder, Order, OrderLine, Orders,
            purchases::{self, Purchases},
        },
    },
    infra::{
        db::{
            self, Conn, Locking, Opening, Tx,
            idempotency::{IdempotencyKey, UsedKeys},
        },
        group_commit::{Job, JobResult, Progress},
    },
};

impl Job for CheckoutJob {
    type Owner = Orders;
    type Output = CheckedOut;

    async fn commit_all(
        service: &Arc<Orders>,
        opening: Opening,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<JobResult<CheckedOut>>> {
        let (mut tx, first_reads) =
            opening.begin_with(async |conn| FirstReads::lock(conn, locking, jobs).await).await?;
        let mut batch = CheckoutBatch::lock(service, &mut tx, locking, jobs, first_reads).await?;
        let mut results = Vec::with_capacity(jobs.len());
        for job in jobs {
            results.push(batch.check_out(job));
        }
        let mut new_orders = batch.commit(tx).await?;
        for result in &mut results {
            if let Ok(Progress::Done(CheckedOut::Placed(placed))) = result {
                placed.order = new_orders.remove(&placed.order_id).map(Box::new);
            }
        }
        Ok(results)
    }
}

/// The customers and the guests of a batch.
struct Buyers<'a> {
    customers: LockedCustomers<'a>,
    guests: LockedGuests<'a>,
}

impl Buyers<'_> {
    /// Returns `None` if another transaction has locked the buyer, or if the buyer is a customer
    /// who has never had a cart.
    fn cart_of<'a>(&'a self, buyer: &'a Buyer) -> Option<&'a Contents> {
        match buyer {
            Buyer::Customer(customer) => self.customers.cart_of(customer).map(|cart| &**cart),
            Buyer::Guest(guest) => self.guests.is_locked(guest).then_some(&guest.cart.contents),
        }
    }

    /// The products that these checkouts need to lock. A checkout whose idempotency key has been
    /// used is a retry, and needs none.
    fn wanted_skus(&self, jobs: &[Arc<CheckoutJob>], keys: &UsedKeys) -> Vec<Sku> {
        let first_tries = jobs.iter().filter(|job| !keys.contains(&job.key));
        let lines =
            first_tries.filter_map(|job| self.cart_of(&job.buyer)).flat_map(Contents::selected);
        BTreeSet::from_iter(lines.map(|line| &line.sku)).into_iter().cloned().collect()
    }

    /// The codes that these checkouts need to lock, each with whoever wants to use it.
    fn wanted_codes(&self, jobs: &[Arc<CheckoutJob>], keys: &UsedKeys) -> HashSet<CodeUser> {
        let wanted = |job: &Arc<CheckoutJob>| {
            let code = self.cart_of(&job.buyer)?.choices.discount_code.clone()?;
            let customer_id = job.buyer.customer().id;
            (!keys.contains(&job.key)).then_some(CodeUser { code, customer_id })
        };
        jobs.iter().filter_map(wanted).collect()
    }

    /// The customers who want a product that has a limit.
    fn with_limits(
        &self,
        jobs: &[Arc<CheckoutJob>],
        stock: &LockedStock,
        now: DateTime<Utc>,
    ) -> HashSet<CustomerId> {
        let is_limited =
            |line: &Line| stock.rows().get(&line.sku).is_some_and(|row| row.limit(now).is_some());
        let wants_one = |buyer: &&Buyer| {
            matches!(buyer, Buyer::Customer(_))
                && self.cart_of(buyer).is_some_and(|cart| cart.selected().any(is_limited))
        };
        jobs.iter()
            .map(|job| &job.buyer)
            .filter(wants_one)
            .map(|buyer| buyer.customer().id)
            .collect()
    }
}

/// What a batch locks and reads before it knows which codes and products it needs.
struct FirstReads<'a> {
    buyers: Buyers<'a>,
    keys: UsedKeys,
    now: DateTime<Utc>,
}

impl<'a> FirstReads<'a> {
    async fn lock(conn: &Conn, locking: Locking, jobs: &'a [Arc<CheckoutJob>]) -> Result<Self> {
        let mut customer_ids = Vec::new();
        let mut all_guests = Vec::new();
        let mut all_keys = Vec::new();
        for job in jobs {
            match &job.buyer {
                Buyer::Customer(customer) => customer_ids.push(customer.id),
                Buyer::Guest(guest) => all_guests.push(&**guest),
            }
            all_keys.push(&job.key);
        }
        // A retry waits for its first try at the buyer's lock, so the keys are read after that.
        let (customers, guests, keys, now) = tokio::join!(
            biased;
            LockedCustomers::lock(conn, customer_ids, locking),
            LockedGuests::lock(conn, &all_guests, locking),
            UsedKeys::among(conn, all_keys),
            db::now(conn),
        );
        let buyers = Buyers { customers: customers?, guests: guests? };
        Ok(Self { buyers, keys: keys?, now: now? })
    }
}

struct CheckoutBatch<'a> {
    service: &'a Arc<Orders>,
    locking: Locking,
    now: DateTime<Utc>,
    buyers: Buyers<'a>,
    keys: UsedKeys,
    codes: LockedCodes,
    stock: LockedStock,
    /// The batch's own orders need not be added: a customer's first takes all their selected lines.
    purchases: Purchases,
    new_orders: Vec<NewOrder>,
}

impl<'a> CheckoutBatch<'a> {
    async fn lock(
        service: &'a Arc<Orders>,
        tx: &mut Tx,
        locking: Locking,
        jobs: &'a [Arc<CheckoutJob>],
        FirstReads { buyers, keys, now }: FirstReads<'a>,
    ) -> Result<Self> {
        let codes = LockedCodes::lock(tx, buyers.wanted_codes(jobs, &keys), locking).await?;
        // Lock the products last, because other batches wait while a popular product's row is
        // locked.
        let stock = LockedStock::lock(tx, buyers.wanted_skus(jobs, &keys), locking).await?;
        let with_limits = buyers.with_limits(jobs, &stock, now);
        let purchases = Purchases::load(tx, with_limits, stock.rows(), now).await?;
        Ok(Self {
            service,
            locking,
            now,
            buyers,
            keys,
            codes,
            stock,
            purchases,
            new_orders: Vec::new(),
        })
    }

    /// Runs one checkout in memory. It changes nothing until every check has passed, so a refused
    /// checkout does not affect the rest of the batch.
    fn check_out(&mut self, job: &'a CheckoutJob) -> JobResult<CheckedOut> {
        let CheckoutJob { buyer, key, input } = job;
        let cart = match self.buyers.cart_of(buyer) {
            Some(cart) => cart,
            None if self.locking == Locking::Skip => return Ok(Progress::Blocked),
            None => return Err(cart_empty().into()),
        };
        if let Some(first_use) = self.keys.first_use(key)? {
            let order_id = first_use.order_id.ok_or_else(key_without_order)?;
            return Ok(Progress::Done(self.placed(buyer, order_id)));
        }
        if cart.selected().next().is_none() {
            return Err(cart_empty().into());
        }
        if let Buyer::Guest(guest) = buyer
            && self.buyers.guests.cart_holds_earlier_order(guest)
        {
            return Ok(Progress::Done(CheckedOut::GuestCartHoldsEarlierOrder));
        }
        cart.check_version(input.expected.cart_version)?;
        let caps = self.service.customer_caps;
        caps.check_size_of(cart)?;
        match buyer {
            Buyer::Customer(customer) => self.buyers.customers.check_caps(customer, cart, caps)?,
            Buyer::Guest(guest) => self.buyers.guests.check_caps(guest)?,
        }
        let discount_code = cart.choices.discount_code.clone();
        let has_all_locks = || {
            self.stock.has_all_products_of(cart)
                && discount_code.as_ref().is_none_or(|code| self.codes.has(code))
        };
        if self.locking == Locking::Skip && !has_all_locks() {
            return Ok(Progress::Blocked);
        }
        let attributes = input.attributes_with(&cart.choices.attributes)?;
        let offer = discount_code.as_deref().map(|code| self.offer_of(code, buyer));
        let lines = self.stock.price(cart, self.service.currency, offer, input.expected)?;
        let currency = cart.currency(self.service.currency);
        if let Progress::Blocked = self.check_limits(buyer, &lines)? {
            return Ok(Progress::Blocked);
        }

        let customer = buyer.customer();
        self.stock.hold(&lines);
        if let Some(code) = &discount_code {
            self.codes.hold(code, customer.id);
        }
        match buyer {
            Buyer::Customer(customer) => self.buyers.customers.record_order(customer),
            Buyer::Guest(guest) => self.buyers.guests.record_order(guest),
        }
        let id = new_id();
        self.keys.add(IdempotencyKey { order_id: Some(id), ..key.clone() });
        self.new_orders.push(NewOrder {
            id,
            customer: customer.clone(),
            seckill_id: None,
            time_to_pay: self.service.time_to_pay,
            currency,
            lines,
            discount_code,
            shipping_address: input.shipping_address.clone(),
            attributes,
        });
        Ok(Progress::Done(self.placed(buyer, id)))
    }

    fn offer_of<'code>(&'code self, code: &'code str, buyer: &Buyer) -> CodeOffer<'code> {
        let shopper = match buyer {
            Buyer::Customer(customer) => self.codes.customer(code, customer.id),
            Buyer::Guest(_) => Shopper::Guest,
        };
        self.codes.offer(code, shopper, self.now)
    }

    /// A refusal that rests on an order which is just expiring is put off until that is settled.
    fn check_limits(&self, buyer: &Buyer, lines: &[OrderLine]) -> JobResult<()> {
        let products = self.stock.rows();
        let Buyer::Customer(customer) = buyer else {
            return purchases::check_guest(lines, products, self.now).map(Progress::Done);
        };
        match self.purchases.check(customer.id, lines, products, self.now) {
            Err(_) if self.purchases.is_in_doubt(customer.id) => Ok(Progress::Blocked),
            checked => checked.map(Progress::Done),
        }
    }

    fn placed(&self, buyer: &Buyer, order_id: OrderId) -> CheckedOut {
        let customer_cart = match buyer {
            Buyer::Customer(customer) => self.buyers.customers.cart_of(customer).cloned(),
            Buyer::Guest(_) => None,
        };
        CheckedOut::Placed(Placed { order_id, order: None, customer_cart })
    }

    /// Writes and commits the batch, and returns the new orders.
    async fn commit(self, mut tx: Tx) -> Result<HashMap<OrderId, Order>> {
        let Self { service, now, buyers, keys, codes, stock, new_orders, .. } = self;
        codes.write(&mut tx, &service.discounts).await?;
        let mut placed = Vec::new();
        if !new_orders.is_empty() {
            buyers.customers.write(&mut tx, &service.carts)?;
            buyers.guests.write(&mut tx, &service.infra.outbox).await?;
            stock.write(&mut tx, &service.catalog);
            placed = service.place(&mut tx, new_orders, now).await?;
            keys.save(&mut tx);
        }
        tx.commit().await?;
        Ok(placed.into_iter().map(|order| (order.id, order)).collect())
    }
}
