//! The second phase: everyone rushes one seckill, to buy or to enter its draw. Losers then wait for
//! the units that come back (`waitlists`).

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use chrono::Utc;
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::{
    Rehearsal,
    draw::{self, DrawSummary, SealSummary},
    sale::RehearsedSale,
    timings::Timings,
    waitlists::{ItemStock, Waitlists},
    watchers::{WatchSummary, Watchers},
    winners::Winners,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RushSummary {
    pub units: u32,
    pub sold: u64,
    pub items: Vec<ItemStock>,
    pub orders: u64,
    pub walked_away: u64,
    /// Winners who saw their order too late to pay it, because the shop or the rehearsal was slow.
    pub paid_late: u64,
    /// Winners who began to pay in time, and did not get their order.
    pub lost_orders: u64,
    /// How long the winners' payments took, with their retries.
    pub payments: Option<Timings>,
    pub attempts_per_second: f64,
    /// How long it took until winners had seen as many orders as there are units, counted from the
    /// first attempt or from the time that the draw's round was due.
    pub seconds_to_all_orders: Option<f64>,
    pub seal: Option<SealSummary>,
    pub draw: Option<DrawSummary>,
    pub watchers: Option<WatchSummary>,
}

/// Plays the rush. `shopping_took` is the length of the first phase, from which the time for a
/// draw's entries is estimated.
pub(super) async fn play(
    rehearsal: &Arc<Rehearsal>,
    shopping_took: Duration,
) -> Result<RushSummary> {
    let plan = &rehearsal.plan;
    let draw_at = plan.draw.then(|| Utc::now() + draw::time_to_enter(plan, shopping_took));
    let sale = RehearsedSale::create(rehearsal, draw_at).await?;
    let watchers = Watchers::gather(rehearsal, &sale.id).await;
    let winners = Winners::new(rehearsal);
    let mut waitlists = Waitlists::new(&sale, &winners);

    let mut selling_began = Instant::now();
    let mut entries = Vec::new();
    let mutation = if plan.draw { "seckillEnter" } else { "seckillBuy" };
    rehearsal.show_progress("Rushing the seckill", rehearsal.shoppers.len() as u64);
    let attempt = async |shopper| (shopper, sale.ask_for_ticket(mutation, shopper).await);
    let attempts = stream::iter(0..rehearsal.shoppers.len()).map(attempt);
    let mut answers = attempts.buffer_unordered(plan.concurrency.into());
    while let Some((shopper, answer)) = answers.next().await {
        rehearsal.progress.inc(1);
        match answer? {
            Ok(ticket) if plan.draw => entries.push(ticket),
            Ok(ticket) => winners.add(ticket),
            Err(failure) if failure.code == "SOLD_OUT" => waitlists.add_loser(shopper),
            // A shopper who is refused for another reason gives up. The report counts the error.
            Err(_) => {}
        }
    }
    let attempts_per_second =
        rehearsal.shoppers.len() as f64 / selling_began.elapsed().as_secs_f64();

    let drawn = match draw_at {
        Some(at) => {
            let drawn = draw::wait(&sale, at, entries, &mut waitlists).await?;
            let since_round = (Utc::now() - drawn.round_due_at).to_std().unwrap_or_default();
            selling_began = Instant::now().checked_sub(since_round).unwrap_or(selling_began);
            Some(drawn)
        }
        None => None,
    };
    let items = waitlists.sell_out().await?;
    let record = winners.take_record();
    let watched = watchers.see_out(&sale, &record.wins).await?;
    let all_ordered_at = record.wins.get(plan.units as usize - 1).map(|win| win.seen_at);
    Ok(RushSummary {
        units: plan.units,
        sold: items.iter().map(|item| item.sold).sum(),
        items,
        orders: record.wins.len() as u64,
        walked_away: record.walked_away,
        paid_late: record.paid_late,
        lost_orders: record.lost_orders,
        payments: Timings::of(record.payment_times),
        attempts_per_second,
        seconds_to_all_orders: all_ordered_at.map(|then| (then - selling_began).as_secs_f64()),
        seal: drawn.as_ref().map(|drawn| drawn.seal),
        draw: match drawn {
            Some(drawn) => Some(drawn.verify(&sale).await?),
            None => None,
        },
        watchers: watched,
    })
}
