//! `rushcart check`: connects to each server without opening the shop, and prints the checklist.

mod risky_settings;
mod staff_sign_in;

use std::io::{Write, stdout};

use anyhow::{Result, anyhow, ensure};

use crate::{
    api::cli::CONNECT_TIMEOUT,
    infra::{db::Db, queue::Broker, redis::Nodes},
    ops::checklist::{
        self, Findings, Level,
        clocks::{self, Offset, Offsets},
        postgres::{ExpectedInstances, Readings},
        shop::StoredShop,
    },
    settings::{Deployment, Settings},
};

#[derive(clap::Args)]
pub struct Args {
    /// How many instances will run during the drop [default: as many as run now]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    instances: Option<u32>,
}

pub async fn run(args: Args, deployment: &Deployment, settings: &Settings) -> Result<()> {
    let expected = ExpectedInstances { count: args.instances, pool_size: settings.pool_size };
    let mut postgres = Findings::default();
    let mut redis = Findings::default();
    let mut rabbitmq = Findings::default();
    let mut beacon = Findings::default();
    let (database, redis_clock, ..) = tokio::join!(
        postgres.run(async |findings| check_postgres(findings, deployment, expected).await),
        redis.run(async |findings| check_redis(findings, deployment, settings).await),
        rabbitmq.run(async |findings| check_rabbitmq(findings, deployment, settings).await),
        beacon.run(async |findings| check_beacon(findings, deployment, settings).await),
    );

    let clocks = clocks::check(Offsets {
        postgres: database.as_ref().map(|database| database.readings.clock),
        redis: redis_clock.flatten(),
    });

    let stored = database.as_ref().and_then(CheckedDatabase::shop);
    let mut shop = Findings::default();
    if let Some(stored) = &stored {
        let currency = settings.currency;
        shop.run(async |findings| Ok(checklist::shop::check(findings, stored, currency).await?))
            .await;
    } else {
        shop.unknown("instances or queued work", "see Postgres above.");
    }

    let mut risks = Findings::default();
    risks
        .run(async |findings| {
            risky_settings::check(findings, deployment, settings, stored.as_ref()).await?;
            staff_sign_in::check(findings, deployment, settings, stored.as_ref()).await
        })
        .await;

    print_report(&[
        Section { title: "Postgres", findings: postgres },
        Section { title: "Redis", findings: redis },
        Section { title: "RabbitMQ", findings: rabbitmq },
        Section { title: "The beacon", findings: beacon },
        Section { title: "Clocks", findings: clocks },
        Section { title: "The shop", findings: shop },
        Section { title: "Settings", findings: risks },
    ])
}

struct CheckedDatabase {
    db: Db,
    readings: Readings,
}

impl CheckedDatabase {
    /// Gives access to the shop's tables, or returns `None` while migrations are pending.
    fn shop(&self) -> Option<StoredShop<'_>> {
        Some(StoredShop { db: &self.db, instances: self.readings.instances.as_deref()? })
    }
}

async fn check_postgres(
    findings: &mut Findings,
    deployment: &Deployment,
    expected: ExpectedInstances,
) -> Result<CheckedDatabase> {
    let db = deployment.database.connect(expected.pool_size, CONNECT_TIMEOUT).await?;
    findings.ok("It takes writes, and no pooler shares its sessions.");
    let readings = checklist::postgres::check(findings, &db, expected).await?;
    Ok(CheckedDatabase { db, readings })
}

/// Checks Redis. Returns the offset of its clock, or `None` if its time cannot be read.
async fn check_redis(
    findings: &mut Findings,
    deployment: &Deployment,
    settings: &Settings,
) -> Result<Option<Offset>> {
    let nodes = Nodes::parse(&deployment.redis_url)?.trusting(&deployment.database.ca.trust());
    let connection = nodes.connect(CONNECT_TIMEOUT).await;
    let connection = connection.map_err(|error| anyhow!("REDIS_URL: {error}"))?;
    Ok(checklist::redis::check(findings, &connection, &settings.namespace).await?)
}

async fn check_rabbitmq(
    findings: &mut Findings,
    deployment: &Deployment,
    settings: &Settings,
) -> Result<()> {
    let trust = deployment.database.ca.trust();
    let broker = Broker::new(&deployment.amqp_url, &trust, &settings.namespace)?;
    Ok(checklist::rabbitmq::check(findings, &broker).await?)
}

async fn check_beacon(
    findings: &mut Findings,
    deployment: &Deployment,
    settings: &Settings,
) -> Result<()> {
    let trust = deployment.database.ca.trust();
    Ok(checklist::beacon::check(findings, settings.beacon_url.as_ref(), &trust).await?)
}

struct Section {
    title: &'static str,
    findings: Findings,
}

/// Prints every section, and then fails if any finding must be fixed.
fn print_report(sections: &[Section]) -> Result<()> {
    let mut out = stdout().lock();
    for Section { title, findings } in sections {
        writeln!(out, "{title}\n{findings}")?;
    }
    let count = |level| sections.iter().map(|section| section.findings.count(level)).sum::<usize>();
    let to_fix = count(Level::Fix);
    ensure!(to_fix == 0, "things to fix: {to_fix}");
    let warnings = count(Level::Warning);
    let unknown = count(Level::Unknown);
    Ok(writeln!(out, "Nothing must be fixed. Warnings: {warnings}. Not checked: {unknown}.")?)
}
