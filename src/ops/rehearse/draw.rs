//! A rehearsed draw: the crowd notes its seal, waits for its round, and afterwards checks it as an
//! entrant would.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;

use super::{
    plan::Plan,
    sale::RehearsedSale,
    ticket::Ticket,
    waitlists::{STALL_TIMEOUT, Waitlists},
};
use crate::{
    common::time,
    domain::seckill::draw::{Seed, rules::Ranker},
    ops::verify_draw::{Check, Noted, PublicApi},
};

const READ_DRAW: &str = "query($id: ID!) { seckill(id: $id) { draw {
    seed entryCount sealedAt listHash sealedLate drawnAt beacon { dueAt randomness } } } }";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Serialize)]
pub struct DrawSummary {
    pub entries: u64,
    /// Why the draw failed the check of `rushcart verify-draw`, if it did.
    pub fault: Option<String>,
}

/// How promptly the shop did its two parts of a draw, by its own clock.
#[derive(Serialize, Clone, Copy)]
#[serde(rename_all = "camelCase")]
pub struct SealSummary {
    /// From `startsAt` until the list was sealed.
    pub seconds_to_seal: f64,
    /// From the time that the round was due until the draw was made.
    pub seconds_to_draw: f64,
    /// Whether the round was out before the list.
    pub late: bool,
}

/// How long entries stay open. The draw's time must be fixed before anybody enters, so this is an
/// estimate: entering is quicker than shopping, so the shopping phase's length plus a margin is
/// enough. The watchers gather first, and each takes up to three times as long as a shopper did.
pub fn time_to_enter(plan: &Plan, shopping_took: Duration) -> Duration {
    let gathering = 3 * shopping_took * plan.watchers / plan.shoppers;
    gathering + shopping_took + Duration::from_secs(3)
}

/// A draw that has been made, with what an entrant would have noted in order to check it.
pub struct FinishedDraw {
    pub round_due_at: DateTime<Utc>,
    pub seal: SealSummary,
    entries: u64,
    noted: Noted,
}

/// A draw as the API shows it from its seal on.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SealedDraw {
    seed: Seed,
    entry_count: u64,
    sealed_at: DateTime<Utc>,
    list_hash: String,
    sealed_late: bool,
    drawn_at: Option<DateTime<Utc>>,
    beacon: Beacon,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Beacon {
    due_at: DateTime<Utc>,
    randomness: Option<String>,
}

/// Waits for the draw, and lines the entrants up in rank order, in which they will be served.
pub async fn wait(
    sale: &RehearsedSale<'_>,
    starts_at: DateTime<Utc>,
    mut entries: Vec<Ticket>,
    waitlists: &mut Waitlists<'_>,
) -> Result<FinishedDraw> {
    sale.rehearsal.show_progress("Waiting for the seal", 1);
    let sealed = wait_for(sale, "sealedAt", starts_at).await.context("the list was not sealed")?;
    let noted = Noted {
        list_hash: Some(sealed.list_hash),
        commitment: sale.commitment.clone(),
        // The last entry to be acknowledged is the likeliest to have missed the seal.
        entry: entries.last().and_then(|ticket| ticket.entry_id),
    };
    sale.rehearsal.show_progress("Waiting for the round", 1);
    let round_due_at = sealed.beacon.due_at;
    let drawn = wait_for(sale, "drawnAt", round_due_at).await.context("the draw was not made")?;

    let ranker = Ranker::new(&drawn.seed, drawn.beacon.randomness.as_deref());
    entries.sort_by_cached_key(|ticket| ticket.entry_id.map(|id| ranker.rank(id)));
    for ticket in entries {
        waitlists.add_waiter(ticket);
    }
    let seal = SealSummary {
        seconds_to_seal: (drawn.sealed_at - starts_at).as_seconds_f64(),
        seconds_to_draw: (drawn.drawn_at.unwrap_or(round_due_at) - round_due_at).as_seconds_f64(),
        late: drawn.sealed_late,
    };
    Ok(FinishedDraw { round_due_at, seal, entries: drawn.entry_count, noted })
}

/// Reads the draw, from the time that a step is due until the step has set this `field`.
async fn wait_for(
    sale: &RehearsedSale<'_>,
    field: &str,
    due_at: DateTime<Utc>,
) -> Result<SealedDraw> {
    let rehearsal = sale.rehearsal;
    sleep(time::until(due_at, Utc::now())).await;
    loop {
        let variables = json!({ "id": sale.id });
        let seen = rehearsal.api.call("seckill", &rehearsal.admin, READ_DRAW, variables).await;
        let draw = &seen.context("cannot read the draw")?["draw"];
        if !draw[field].is_null() {
            return Ok(SealedDraw::deserialize(draw)?);
        }
        ensure!(Utc::now() < due_at + STALL_TIMEOUT, "it was due at {due_at}; see the dashboard");
        sleep(POLL_INTERVAL).await;
    }
}

impl FinishedDraw {
    pub async fn verify(self, sale: &RehearsedSale<'_>) -> Result<DrawSummary> {
        let rehearsal = sale.rehearsal;
        rehearsal.show_progress("Verifying the draw", self.entries);
        let http = rehearsal.api.trust.http_builder()?.no_proxy();
        let endpoint = rehearsal.api.live_endpoint().await?;
        let api = PublicApi::new(http, endpoint, rehearsal.progress.clone())?;
        let named_chain = rehearsal.chain.as_ref();
        let check = Check { api: &api, sale_id: &sale.id, noted: &self.noted, named_chain };
        let report = check.run().await;
        let fault = report.context("cannot verify the draw")?.fault().map(String::from);
        Ok(DrawSummary { entries: self.entries, fault })
    }
}
