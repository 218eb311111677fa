//! A rehearsed draw: the crowd waits for it, and afterwards checks it as an entrant would.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde::Serialize;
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
    domain::seckill::draw::Seed,
    ops::verify_draw::{self, Noted, PublicApi},
};

const READ_DRAW: &str = "query($id: ID!) { seckill(id: $id) { draw { seed entryCount } } }";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Serialize)]
pub struct DrawSummary {
    pub entries: u64,
    /// Why the draw failed the check of `rushcart verify-draw`, if it did.
    pub fault: Option<String>,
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
    entries: u64,
    noted: Noted,
}

/// Waits for the draw, and lines the entrants up in rank order, in which they will be served.
pub async fn wait(
    sale: &RehearsedSale<'_>,
    draw_at: DateTime<Utc>,
    mut entries: Vec<Ticket>,
    waitlists: &mut Waitlists<'_>,
) -> Result<FinishedDraw> {
    let rehearsal = sale.rehearsal;
    rehearsal.show_progress("Waiting for the draw", 1);
    sleep(time::until(draw_at, Utc::now())).await;
    let draw = loop {
        let variables = json!({ "id": sale.id });
        let seen = rehearsal.api.call("seckill", &rehearsal.admin, READ_DRAW, variables).await;
        let draw = seen.context("cannot read the draw")?["draw"].clone();
        if draw["seed"].is_string() {
            break draw;
        }
        ensure!(Utc::now() < draw_at + STALL_TIMEOUT, "the draw was not made");
        sleep(POLL_INTERVAL).await;
    };
    let seed = Seed(draw["seed"].as_str().unwrap_or_default().into());
    let noted = Noted {
        commitment: sale.commitment.clone(),
        // The last entry to be acknowledged is the likeliest to have missed the draw.
        entry: entries.last().and_then(|ticket| ticket.entry_id),
    };
    entries.sort_by_cached_key(|ticket| ticket.entry_id.map(|id| seed.rank(id)));
    for ticket in entries {
        waitlists.add_waiter(ticket);
    }
    Ok(FinishedDraw { entries: draw["entryCount"].as_u64().unwrap_or_default(), noted })
}

impl FinishedDraw {
    pub async fn verify(self, sale: &RehearsedSale<'_>) -> Result<DrawSummary> {
        let rehearsal = sale.rehearsal;
        rehearsal.show_progress("Verifying the draw", self.entries);
        let http = rehearsal.api.trust.http_builder()?.no_proxy();
        let endpoint = rehearsal.api.live_endpoint().await?;
        let api = PublicApi::new(http, endpoint, rehearsal.progress.clone())?;
        let report = verify_draw::run(&api, &sale.id, &self.noted).await;
        let fault = report.context("cannot verify the draw")?.fault().map(String::from);
        Ok(DrawSummary { entries: self.entries, fault })
    }
}
