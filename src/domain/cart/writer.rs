//! Applies shoppers' changes to customers' carts. The changes that arrive together share one
//! transaction.

use std::sync::Arc;

use super::{
    change::PreparedChange,
    contents::Contents,
    customer::{self, CartsById, CustomerCarts},
};
use crate::{
    common::{error::Result, ids::CustomerId},
    domain::account::{
        Customer,
        customer::{ERASED, lock_and_find_erased},
    },
    infra::{
        Infra,
        db::{Locking, Opening, Tx, idempotency::UsedKeys},
        group_commit::{GroupCommit, Job, JobResult, Progress},
    },
};

pub(super) struct CartWriter {
    carts: Arc<CustomerCarts>,
    writes: GroupCommit<CartWrite>,
}

impl CartWriter {
    pub fn new(infra: &Infra, carts: &Arc<CustomerCarts>) -> Self {
        let writes = GroupCommit::new(&infra.db, &infra.tasks, &Arc::downgrade(carts));
        Self { carts: carts.clone(), writes }
    }

    /// Returns the cart once the change is committed and written to the cache.
    pub async fn write(
        &self,
        customer: Arc<Customer>,
        change: PreparedChange,
    ) -> Result<Arc<Contents>> {
        let id = customer.id;
        let cart = self.writes.run(CartWrite { customer, change }).await?;
        // An unchanged cart is published too. This may be the retry of a request whose instance
        // died between its commit and this step.
        self.carts.publish_one(id, &cart).await;
        Ok(cart)
    }
}

struct CartWrite {
    customer: Arc<Customer>,
    change: PreparedChange,
}

impl Job for CartWrite {
    type Owner = CustomerCarts;
    type Output = Arc<Contents>;

    async fn commit_all(
        owner: &Arc<CustomerCarts>,
        opening: Opening,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<JobResult<Arc<Contents>>>> {
        let customers = Vec::from_iter(jobs.iter().map(|job| &*job.customer));
        let (mut tx, existing) = opening
            .begin_with(async |conn| customer::lock(conn, ids_of(&customers), locking).await)
            .await?;
        let LockedCarts { mut carts, erased } =
            create_the_rest(&mut tx, existing, customers, locking).await?;
        let keys = Vec::from_iter(jobs.iter().filter_map(|job| job.change.key.as_ref()));
        let mut used_keys = UsedKeys::among(&tx, keys).await?;
        let mut changed = CartsById::new();

        // Each job sees its cart and the used keys as the jobs before it have left them.
        let mut apply = |Self { customer, change }: &Self| {
            if erased.contains(&customer.id) {
                return Err(ERASED);
            }
            let Some(cart) = carts.get_mut(&customer.id) else { return Ok(Progress::Blocked) };
            if let Some(key) = &change.key
                && used_keys.first_use(key)?.is_some()
            {
                return Ok(Progress::Done(cart.clone()));
            }
            if let Some(after) = change.apply(cart)? {
                *cart = Arc::new(after);
                changed.insert(customer.id, cart.clone());
            }
            if let Some(key) = &change.key {
                used_keys.add(key.clone());
            }
            Ok(Progress::Done(cart.clone()))
        };
        let outcomes = jobs.iter().map(|job| apply(job)).collect();

        owner.save(&mut tx, &changed)?;
        used_keys.save(&mut tx);
        tx.commit().await?;
        Ok(outcomes)
    }
}

/// The carts of a batch. If a customer is in neither field, as when their cart is locked elsewhere,
/// their job must be retried.
struct LockedCarts {
    carts: CartsById,
    erased: Vec<CustomerId>,
}

/// Adds a locked cart to `carts` for each of these customers who has none yet.
async fn create_the_rest(
    tx: &mut Tx,
    mut carts: CartsById,
    customers: Vec<&Customer>,
    locking: Locking,
) -> Result<LockedCarts> {
    let mut missing = customers;
    missing.retain(|customer| !carts.contains_key(&customer.id));
    if !missing.is_empty() {
        let (created, locked) = tokio::join!(
            biased;
            customer::create_missing(tx, &missing),
            customer::lock(tx, ids_of(&missing), locking),
        );
        created?;
        carts.extend(locked?);
        missing.retain(|customer| !carts.contains_key(&customer.id));
    }
    let erased = match locking {
        // Only an erasure can leave a cart missing now, so there is rarely anybody to look up.
        Locking::Wait => lock_and_find_erased(tx, &missing).await?,
        // A missing cart may just be locked by another transaction. Checking for an erasure could
        // wait for a lock, which this batch must not do.
        Locking::Skip => Vec::new(),
    };
    Ok(LockedCarts { carts, erased })
}

fn ids_of(customers: &[&Customer]) -> Vec<CustomerId> {
    customers.iter().map(|customer| customer.id).collect()
}
