//! A rehearsal: a crowd of made-up shoppers plays a big day against a running shop, through its API
//! and on products of their own.
//!
//! First they browse, fill carts, merge and check out (`shopping`). Then they all rush one seckill
//! (`rush`), which some of them follow on sockets (`watchers`). The database is used directly only
//! to create their sessions, and to clean up and audit afterwards.

mod api;
mod draw;
mod paying;
mod plan;
mod products;
mod report;
mod rush;
mod sale;
mod shopping;
mod ticket;
mod timings;
mod waitlists;
mod watchers;
mod winners;

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use jsonwebtoken::EncodingKey;
use url::Url;

use self::api::{Api, Caller};
pub use self::{plan::Plan, report::RehearsalReport};
use crate::{
    common::{drand::Chain, error::Error},
    domain::{
        account::{Manager, Scopes, api_key},
        audit_log::{Action, Actor, Detail},
        shop::Shop,
    },
    ops::consistency,
};

/// The prefix of the SKUs, the payment references and the customers' issuer of every rehearsal.
pub const PREFIX: &str = "REHEARSAL-";

/// What the two phases, shopping and the rush, share.
struct Rehearsal {
    plan: Plan,
    api: Api,
    admin: Caller,
    shoppers: Vec<Caller>,
    /// The key that signs passes, if the seckill requires them.
    pass_key: Option<EncodingKey>,
    /// The chain that a draw must rest on, if the settings name one. Quicknet is always accepted.
    chain: Option<Chain>,
    /// The rehearsal's random name. It begins every SKU, and so tells this run's data from any
    /// other.
    name: String,
    progress: ProgressBar,
}

impl Rehearsal {
    /// Starts the progress bar again, under a new title.
    fn show_progress(&self, title: &'static str, steps: u64) {
        self.progress.set_message(title);
        self.progress.set_length(steps);
        self.progress.reset();
    }
}

/// Plays a rehearsal, and then audits the shop. Requests go to each base URL in `instances` in
/// turn.
///
/// Afterwards it ends the sale and the sessions, deletes the products and revokes the API key. It
/// does so even if the rehearsal fails, or is interrupted by `stop` completing. The orders stay, as
/// all orders do.
pub async fn run(
    shop: &Shop,
    instances: &[Url],
    plan: Plan,
    pass_key: Option<EncodingKey>,
    stop: impl Future<Output = ()>,
) -> Result<RehearsalReport> {
    let name = format!("{PREFIX}{:08X}", rand::random::<u32>());
    let manager = Manager::at_command_line();
    let admin =
        Caller::with_bearer(api_key::create(&shop.db, &manager, &name, Scopes::all()).await?);
    let actor = manager.actor;
    let crowd = Detail::Rehearsal { shoppers: plan.shoppers, units: plan.units };
    actor.log(&mut *shop.db.conn().await?, Action::RehearsalStarted, &name, crowd).await?;
    let played = tokio::select! {
        played = play(shop, instances, plan.clone(), pass_key, &name, admin) => played,
        () = stop => Err(anyhow!("interrupted")),
    };
    let cleared = clear_up(shop, &actor, &name, &plan).await;
    let report = played?;
    cleared.context("cannot clear up after the rehearsal")?;
    Ok(report.with_violations(consistency::run(shop).await?))
}

async fn play(
    shop: &Shop,
    instances: &[Url],
    plan: Plan,
    pass_key: Option<EncodingKey>,
    name: &str,
    admin: Caller,
) -> Result<RehearsalReport> {
    let api = Api::new(instances, shop.trust.clone())?;
    api.check_instances(&admin).await?;
    let chain = match shop.beacon.as_ref().filter(|_| plan.draw) {
        Some(relays) => Some(relays.chain().await.context("RUSHCART_BEACON_URL")?),
        None => None,
    };
    let sessions = shop.accounts.open_rehearsal_sessions(name, plan.shoppers).await?;
    let style =
        ProgressStyle::with_template("{msg:<20} {wide_bar} {human_pos}/{human_len} {elapsed}")?;
    let rehearsal = Arc::new(Rehearsal {
        plan,
        api,
        admin,
        shoppers: sessions.into_iter().map(Caller::with_bearer).collect(),
        pass_key,
        chain,
        name: name.into(),
        progress: ProgressBar::no_length().with_style(style),
    });

    let started = Instant::now();
    products::create(&rehearsal).await?;
    shopping::play(&rehearsal).await;
    let sale = rush::play(&rehearsal, started.elapsed()).await?;
    rehearsal.progress.finish_and_clear();
    Ok(RehearsalReport::new(
        &rehearsal.plan,
        instances.len(),
        started.elapsed(),
        rehearsal.api.take_tallies(),
        sale,
    ))
}

async fn clear_up(shop: &Shop, actor: &Actor, name: &str, plan: &Plan) -> Result<()> {
    shop.accounts.end_rehearsal_sessions(name).await?;
    api_key::revoke(&shop.db, &Manager::at_command_line(), name).await?;
    for sale in shop.seckills.unclosed().await? {
        if *sale.first_item().sku == products::item_sku(name, 0) {
            shop.seckills.end(actor, sale.id).await?;
        }
    }
    for sku in products::all_skus(name, plan) {
        match shop.catalog.delete(actor, &sku).await {
            // A user error means that the rehearsal never got as far as creating the product.
            Ok(()) | Err(Error::User(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
