//! The consistency check behind `rushcart audit`: checks the shop's invariants against what is
//! stored. It changes nothing.
//!
//! `rows` recomputes Postgres's counters from its rows. Each of those checks reads one snapshot, so
//! it is exact while the shop is busy. `sales` and `caches` compare Redis with Postgres, where a
//! difference may be work in flight; it is a violation only if it stays.

mod beacons;
mod caches;
mod rows;
mod sales;

use std::{collections::BTreeSet, fmt, time::Duration};

use serde::Serialize;
use tokio::time::{Instant, sleep};

use crate::{
    common::error::Result,
    domain::{order::MisfiledOrder, shop::Shop},
};

/// How long a difference may last before it is a violation. It is longer than any worker takes to
/// recover from a lost message or a dead instance.
pub const GRACE_PERIOD: Duration = Duration::from_secs(15);
const POLL_EVERY: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Violation {
    /// The name of the check, such as `reserved`.
    pub check: &'static str,
    /// The product, order, seckill, cart or merge at fault.
    pub subject: String,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.check, self.subject, self.detail)
    }
}

pub async fn run(shop: &Shop) -> Result<Vec<Violation>> {
    run_with_grace(shop, GRACE_PERIOD).await
}

/// `grace` is how long work in flight gets to finish.
pub async fn run_with_grace(shop: &Shop, grace: Duration) -> Result<Vec<Violation>> {
    // The three checks that read every order or product run side by side.
    let (mut violations, misfiled, stale_entries) = tokio::try_join!(
        rows::check(&shop.db, rows::EXACT),
        check_fulfillment_statuses(shop),
        caches::check_all(shop),
    )?;
    violations.extend(beacons::check(&shop.db).await?);
    violations.extend(misfiled);
    let mut suspects = unfinished_work(shop).await?;
    suspects.extend(stale_entries);
    let give_up_at = Instant::now() + grace;
    while !suspects.is_empty() && Instant::now() < give_up_at {
        sleep(POLL_EVERY).await;
        // A suspect stays only if the same violation, with the same text, is found again. So a
        // `detail` must not hold a value that keeps changing, such as an age.
        let still_stale = caches::check_again(shop, &suspects).await?;
        let mut found_again = unfinished_work(shop).await?;
        found_again.extend(still_stale);
        suspects.retain(|suspect| found_again.contains(suspect));
    }
    violations.extend(suspects);
    Ok(violations)
}

/// The differences that work in flight may explain, apart from those in the caches.
async fn unfinished_work(shop: &Shop) -> Result<BTreeSet<Violation>> {
    let mut found = BTreeSet::new();
    found.extend(rows::check(&shop.db, rows::OVERDUE).await?);
    found.extend(sales::check(shop).await?);
    found.extend(check_guest_carts(shop).await?);
    Ok(found)
}

async fn check_guest_carts(shop: &Shop) -> Result<Vec<Violation>> {
    let violation = |id| Violation {
        check: "guest-cart",
        subject: format!("order {id}"),
        detail: "its lines are still in the guest's cart".into(),
    };
    Ok(shop.guest_checkout.orders_still_in_carts().await?.into_iter().map(violation).collect())
}

async fn check_fulfillment_statuses(shop: &Shop) -> Result<Vec<Violation>> {
    let violation = |MisfiledOrder { id, fault }| Violation {
        check: "fulfillment-status",
        subject: format!("order {id}"),
        detail: fault,
    };
    Ok(shop.orders.misfiled().await?.into_iter().map(violation).collect())
}
