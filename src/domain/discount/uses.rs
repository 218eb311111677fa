//! Locks codes, and moves their uses as orders hold, release and pay them.
//!
//! A use moves exactly as its order's stock does. Codes are always locked in alphabetical order,
//! after any cart, order or seckill row, and before products.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};

use super::{
    Discounts,
    code::{CodeOffer, DiscountCode, Shopper},
    customer_uses::{self, CodeUser},
};
use crate::{
    common::{error::Result, ids::CustomerId},
    domain::catalog::stock::Move,
    infra::db::{Locking, Tx, prelude::*, schema::discount_codes, statement},
};

/// Any number of moves, added up by code, for [`Discounts::move_uses`] to apply in one statement.
#[derive(Default)]
pub struct UseMoves {
    by_code: BTreeMap<String, UsesDelta>,
}

#[derive(Default)]
struct UsesDelta {
    held: i32,
    used: i32,
    /// The customers who have gained or lost a use.
    customers: Vec<CustomerId>,
}

impl UseMoves {
    pub fn add(&mut self, how: Move, code: &str, customer_id: CustomerId) {
        let delta = self.by_code.entry(code.into()).or_default();
        match how {
            Move::Hold => delta.held += 1,
            Move::Release => delta.held -= 1,
            Move::SellHeld => {
                delta.held -= 1;
                delta.used += 1;
            }
            Move::SellAvailable => delta.used += 1,
            // A refund gives no use back.
            Move::Restock => {}
        }
        if how != Move::SellHeld {
            delta.customers.push(customer_id);
        }
    }
}

/// Locks the rows of these codes, and returns them by code.
pub async fn lock(
    tx: &mut Tx,
    codes: Vec<String>,
    locking: Locking,
) -> Result<HashMap<String, DiscountCode>> {
    if codes.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = discount_codes::table.filter(discount_codes::code.eq_any(codes));
    let rows = rows.order(discount_codes::code).select(DiscountCode::as_select());
    let rows = match locking {
        Locking::Wait => rows.for_no_key_update().load(tx).await?,
        Locking::Skip => rows.for_no_key_update().skip_locked().load(tx).await?,
    };
    Ok(rows.into_iter().map(|row: DiscountCode| (row.code.clone(), row)).collect())
}

/// Whether an expired order can have its use again, whether or not the code has ended since. This
/// locks the code, so that the answer holds until the commit.
pub async fn can_retake(tx: &mut Tx, code: &str, customer_id: CustomerId) -> Result<bool> {
    let user = CodeUser { code: code.into(), customer_id };
    let locked = LockedCodes::lock(tx, HashSet::from([user]), Locking::Wait).await?;
    let shopper = locked.customer(code, customer_id);
    Ok(locked.codes.get(code).is_some_and(|found| found.check_caps(shopper).is_ok()))
}

/// The codes of a batch of checkouts. Each checkout holds a use of what the earlier ones have left.
pub struct LockedCodes {
    codes: HashMap<String, DiscountCode>,
    /// The uses so far, for those codes only that are capped per customer.
    uses_by_user: HashMap<CodeUser, i64>,
    /// The uses that this batch has held and not yet written.
    held: UseMoves,
}

impl LockedCodes {
    /// Makes no query if there are no `users`.
    pub async fn lock(tx: &mut Tx, users: HashSet<CodeUser>, locking: Locking) -> Result<Self> {
        let distinct: HashSet<_> = users.iter().map(|user| &user.code).collect();
        let codes = lock(tx, distinct.into_iter().cloned().collect(), locking).await?;
        let is_capped = |user: &CodeUser| {
            codes.get(&user.code).is_some_and(DiscountCode::is_capped_per_customer)
        };
        let capped = Vec::from_iter(users.into_iter().filter(is_capped));
        let counts = customer_uses::count(tx, &capped).await?;
        let uses_by_user = counts.into_iter().map(|count| (count.user, count.uses)).collect();
        Ok(Self { codes, uses_by_user, held: UseMoves::default() })
    }

    pub fn has(&self, code: &str) -> bool {
        self.codes.contains_key(code)
    }

    pub fn customer(&self, code: &str, customer_id: CustomerId) -> Shopper {
        let uses = self.uses_by_user.get(&CodeUser { code: code.into(), customer_id });
        Shopper::Customer { uses: uses.copied().unwrap_or(0) }
    }

    pub fn offer<'a>(&'a self, code: &'a str, to: Shopper, now: DateTime<Utc>) -> CodeOffer<'a> {
        CodeOffer::new(code, self.codes.get(code), to, now)
    }

    /// Holds a use in memory, for an order that [`Self::offer`] has given the code's terms.
    pub fn hold(&mut self, code: &str, customer_id: CustomerId) {
        self.held.add(Move::Hold, code, customer_id);
        if let Some(locked) = self.codes.get_mut(code) {
            locked.held += 1;
        }
        if let Some(uses) = self.uses_by_user.get_mut(&CodeUser { code: code.into(), customer_id })
        {
            *uses += 1;
        }
    }

    pub async fn write(mut self, tx: &mut Tx, discounts: &Arc<Discounts>) -> Result<()> {
        // A checkout may have been refused because the cart showed an outdated code, so the codes
        // that nobody got are cached again too.
        self.codes.retain(|code, _| !self.held.by_code.contains_key(code));
        discounts.cache_after_commit(tx, self.codes.into_values().collect(), Vec::new());
        discounts.move_uses(tx, self.held).await
    }
}

impl Discounts {
    /// Applies the moves. A constraint in Postgres fails the transaction if they would pass a
    /// code's cap, so lock and check the code before taking a use.
    pub async fn move_uses(self: &Arc<Self>, tx: &mut Tx, moves: UseMoves) -> Result<()> {
        let deltas = moves.by_code;
        if deltas.is_empty() {
            return Ok(());
        }
        // All that the constraints check comes from the locked row. The UPDATE's own snapshot may
        // hold an older version of it, and Postgres would check the constraints against that first.
        let moved: Vec<DiscountCode> = statement(
            "WITH locked AS (
                 SELECT codes.code, use_ceiling,
                        codes.held + moves.held AS held, codes.used + moves.used AS used
                 FROM discount_codes AS codes
                 JOIN unnest($codes::text[], $held::integer[], $used::integer[])
                     AS moves (code, held, used) USING (code)
                 ORDER BY codes.code FOR NO KEY UPDATE OF codes
             )
             UPDATE discount_codes SET
                 held = locked.held, used = locked.used, use_ceiling = locked.use_ceiling,
                 version = version + 1
             FROM locked WHERE discount_codes.code = locked.code
             RETURNING discount_codes.*",
        )
        .bind_each("codes", deltas.keys().cloned())
        .bind_each("held", deltas.values().map(|delta| delta.held))
        .bind_each("used", deltas.values().map(|delta| delta.used))
        .load(tx)
        .await?;

        let mut users = Vec::new();
        for capped in moved.iter().filter(|code| code.is_capped_per_customer()) {
            let customers = deltas.get(&capped.code).into_iter().flat_map(|delta| &delta.customers);
            users.extend(
                customers.map(|&customer_id| CodeUser { code: capped.code.clone(), customer_id }),
            );
        }
        self.cache_after_commit(tx, moved, users);
        Ok(())
    }
}
