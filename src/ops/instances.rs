//! The list of running instances. Each writes a heartbeat to Postgres, so that any of them can show
//! the state of all.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use diesel::sql_types::{Double, Jsonb, Text};
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        clock,
        error::{Error, Result},
    },
    domain::shop::Shop,
    infra::{
        db::{Db, Json, prelude::*, schema::instances, statement},
        queue::QueueDepth,
        stats::Metric,
    },
    ops::health,
};

const REPORT_EVERY: Duration = Duration::from_secs(2);
/// An instance that has written no heartbeat for this long counts as gone.
pub(super) const SILENT_AFTER: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Role {
    All,
    /// Answers requests, and leaves queues, expiry and seckill upkeep to others
    Api,
    /// The rest; it serves only the probes and the metrics
    Workers,
}

/// What an instance says about itself with each heartbeat.
#[derive(Debug, Serialize, Deserialize)]
pub struct InstanceReport {
    pub version: String,
    pub started_at: DateTime<Utc>,
    pub requests_a_second: f64,
    #[serde(default)]
    pub sockets: i64,
    #[serde(default)]
    pub subscriptions: i64,
    /// The servers that did not answer it.
    pub unreachable: Vec<String>,
    /// The messages that its consumers were working on, by queue.
    pub in_flight: BTreeMap<String, QueueDepth>,
    /// Whether one of the shop's own queues was refusing its events.
    pub holds_events: bool,
    pub has_webhook_url: bool,
    /// How far its machine's clock is behind Postgres's. This is negative if it is ahead.
    pub clock_behind_ms: i64,
    pub role: Role,
    /// How full the Redis budget for guest carts is. It is `None` on an instance that runs only
    /// workers, which does not measure it.
    pub guest_budget: Option<BudgetUse>,
    /// A peer that keeps sending it `X-Forwarded-For`, and is not a trusted proxy.
    pub untrusted_proxy: Option<IpAddr>,
    pub safeguards: Safeguards,
}

/// Settings that do harm if even one instance has them wrong. They are in the heartbeat because
/// such a mistake would otherwise go unnoticed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Safeguards {
    pub sandbox_payments: bool,
    pub rate_limits: bool,
    /// The identity provider through which staff sign in, or `None` if they use passwords.
    pub staff_issuer: Option<String>,
    /// A short hash, which shows whether two instances share `RUSHCART_SECRET`.
    pub secret_fingerprint: String,
}

/// How much of their budget in Redis the guest carts take.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BudgetUse {
    pub percent: u8,
    pub budget_mebibytes: u64,
}

pub struct Instance {
    /// The name is the host and the port, so that a restarted instance replaces its old row.
    pub name: String,
    /// How long ago it wrote its last heartbeat.
    pub last_heard: Duration,
    pub report: InstanceReport,
}

impl Instance {
    pub fn is_silent(&self) -> bool {
        self.last_heard > SILENT_AFTER
    }
}

#[derive(QueryableByName)]
struct InstanceRow {
    #[diesel(sql_type = Text)]
    name: String,
    #[diesel(sql_type = Double)]
    silent_seconds: f64,
    #[diesel(sql_type = Jsonb)]
    report: Json<InstanceReport>,
}

/// Lists instances by name. One that crashed stays listed for ten minutes, so that an admin
/// notices.
pub async fn list(db: &Db) -> Result<Vec<Instance>> {
    let rows: Vec<InstanceRow> = statement(
        "SELECT name, date_part('epoch', now() - seen_at) AS silent_seconds, report FROM instances
         WHERE seen_at > now() - interval '10 minutes' ORDER BY name",
    )
    .load(&mut db.conn().await?)
    .await?;
    let instances = rows.into_iter().map(|row| Instance {
        name: row.name,
        last_heard: Duration::try_from_secs_f64(row.silent_seconds).unwrap_or_default(),
        report: row.report.0,
    });
    Ok(instances.collect())
}

/// Keeps this instance's row in the list up to date.
pub struct Heartbeat {
    shop: Arc<Shop>,
    role: Role,
    safeguards: Safeguards,
    name: String,
    started_at: DateTime<Utc>,
}

impl Heartbeat {
    pub fn start(shop: &Arc<Shop>, role: Role, safeguards: Safeguards, port: u16) -> Result<()> {
        let system = nix::sys::utsname::uname().map_err(Error::internal)?;
        let name = format!("{}:{port}", system.nodename().display());
        let heartbeat =
            Arc::new(Self { shop: shop.clone(), role, safeguards, name, started_at: clock::now() });
        shop.tasks.supervise("heartbeat", &heartbeat, Self::beat);
        shop.tasks.spawn(async move {
            heartbeat.shop.tasks.stopping().await;
            // If this times out, the instance only shows as silent for a while.
            tokio::time::timeout(heartbeat.shop.timeout, heartbeat.leave()).await.ok();
        });
        Ok(())
    }

    async fn beat(self: Arc<Self>) -> Result<()> {
        let requests = self.shop.stats.histogram(Metric::RequestTime);
        let mut requests_a_second = 0.0;
        loop {
            let round_began = Instant::now();
            let count_before = requests.count();
            let round = async {
                self.report(requests_a_second).await?;
                tokio::time::sleep(REPORT_EVERY).await;
                Ok::<_, Error>(())
            };
            tokio::select! {
                biased;
                () = self.shop.tasks.stopping() => return Ok(()),
                outcome = round => outcome?,
            }
            let answered = requests.count() - count_before;
            requests_a_second = answered as f64 / round_began.elapsed().as_secs_f64();
        }
    }

    async fn report(&self, requests_a_second: f64) -> Result<()> {
        let checks = health::check(&self.shop).await;
        let failed = checks.iter().filter(|check| check.outcome.is_err());
        let in_flight = self.shop.consumers.in_flight.now().into_iter();
        let guest_usage = self.shop.carts.guests.budget.usage();
        let report = InstanceReport {
            version: env!("CARGO_PKG_VERSION").into(),
            started_at: self.started_at,
            requests_a_second,
            sockets: self.shop.stats.open_sockets.get(),
            subscriptions: self.shop.stats.open_subscriptions.get(),
            unreachable: failed.map(|check| check.server.to_string()).collect(),
            in_flight: in_flight.map(|(queue, depth)| (queue.into(), depth)).collect(),
            holds_events: self.shop.outbox.holds_events(),
            has_webhook_url: self.shop.events.has_webhook_url(),
            clock_behind_ms: clock::correction().num_milliseconds(),
            role: self.role,
            guest_budget: (self.role != Role::Workers).then_some(BudgetUse {
                percent: (100.0 * guest_usage.share) as u8,
                budget_mebibytes: guest_usage.budget_bytes >> 20,
            }),
            untrusted_proxy: self.shop.limits.untrusted_proxies.busiest(),
            safeguards: self.safeguards.clone(),
        };
        statement(
            "INSERT INTO instances (name, seen_at, report) VALUES ($name, now(), $report)
             ON CONFLICT (name) DO UPDATE SET seen_at = now(), report = excluded.report",
        )
        .bind("name", self.name.clone())
        .bind("report", Json(report))
        .execute(&mut self.shop.db.conn().await?)
        .await?;
        Ok(())
    }

    async fn leave(&self) -> Result<()> {
        let own_row = instances::table.find(&self.name);
        diesel::delete(own_row).execute(&mut self.shop.db.conn().await?).await?;
        Ok(())
    }
}
