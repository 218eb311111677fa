//! Keeps one draw always scheduled in the demo shop, and adds made-up entrants to compete with.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};

use super::{
    catalog::{self, JACKETS},
    ignore_refusal, made_up_shopper, offers, participant,
};
use crate::{
    common::{clock, error::Result},
    domain::{
        audit_log::Actor,
        seckill::{EntryDetails, Sale, Terms},
        shop::Shop,
    },
};

/// How long entries are open. The sale then runs for the same time again, so the previous draw's
/// result stays visible until the next draw.
const ROUND: TimeDelta = TimeDelta::minutes(3);
/// This is short, so that the made-up winners' orders expire during the sale and its waitlists move.
const SECONDS_TO_PAY: i32 = 100;
const FIRST_ENTRANTS: i64 = 14;
const SECONDS_BETWEEN_ENTRANTS: i64 = 10;
/// The sizes that entrants ask for, in turn.
const SIZES: [&str; 7] =
    ["JACKET-M", "JACKET-L", "JACKET-S", "JACKET-M", "JACKET-L", "JACKET-M", "JACKET-S"];

/// Starts the worker, and returns once there is a draw.
pub async fn start(shop: &Arc<Shop>) -> Result<()> {
    let step = |shop: Arc<Shop>| async move { ignore_refusal(advance(&shop).await) };
    step(shop.clone()).await?;
    shop.tasks.every("demo draws", Duration::from_secs(2), shop, step);
    Ok(())
}

/// Schedules a draw if none is coming, and adds the entrants who are due. All its state is in the
/// sale, so it carries on after a restart.
async fn advance(shop: &Shop) -> Result<()> {
    let now = clock::now();
    let is_coming = |sale: &Sale| {
        offers(sale, JACKETS)
            && sale.is_draw()
            && now < sale.starts_at
            && sale.starts_at <= now + ROUND
            && !sale.has_ended(now)
    };
    let sale = match shop.seckills.unclosed().await?.into_iter().find(is_coming) {
        Some(sale) => Arc::new(sale),
        None => schedule(shop, now).await?,
    };
    // A made-up entrant whom staff have disqualified must not be entered again.
    let entered = sale.draw().map_or(0, |draw| draw.entry_count) + sale.disqualified_count;
    let open_for = (now - sale.opens_at()).min(ROUND);
    let due = FIRST_ENTRANTS + open_for.num_seconds() / SECONDS_BETWEEN_ENTRANTS;
    for number in entered..due {
        let size = SIZES[number as usize % SIZES.len()];
        let shopper = made_up_shopper(number);
        shop.seckills
            .enter(sale.id, participant(size, &shopper), 1, EntryDetails::default())
            .await?;
    }
    Ok(())
}

async fn schedule(shop: &Shop, now: DateTime<Utc>) -> Result<Arc<Sale>> {
    let terms = Terms {
        name: Some("Varsity jacket".into()),
        entries_open_at: Some(now),
        payment_window_seconds: Some(SECONDS_TO_PAY),
        ..Terms::new(catalog::stock_up(shop, JACKETS).await?, now + ROUND, now + ROUND * 2)
    };
    shop.seckills.create(&Actor::at_command_line(), terms, None).await
}
