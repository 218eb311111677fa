//! Runs the traffic through rounds of faults, and measures what they cost the clients.

use std::ops::Range;
use std::time::{Duration, Instant};

use rand::prelude::*;

use super::fault::{Fault, Round};
use super::injection::Scene;
use super::traffic::{self, Traffic};
use crate::support::*;

/// Each shop leaves its queues behind, which make RabbitMQ slower to restart.
const SEEDS_PER_SET_OF_SERVERS: usize = 5;
const ROUNDS_PER_SEED: usize = 2;

#[tokio::test]
async fn every_promise_holds_through_each_fault() {
    endure(&OwnServers::start(), TestApp::builder(), 1, &Fault::each_once()).await;
}

#[tokio::test]
async fn every_promise_holds_through_a_few_overlapping_faults() {
    endure_overlapping(0..3).await;
}

/// `SEEDS=7..8` repeats one seed. The bounds on time hold only on a machine with room to spare.
#[tokio::test]
#[ignore = "takes minutes, and needs an idle machine"]
async fn soak() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..20".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range such as 0..20");

    let worst = endure_overlapping(first.parse().unwrap()..end.parse().unwrap()).await;

    println!("worst of all seeds: {worst:.2?}");
    assert!(worst.longest_wait <= Duration::from_secs(2));
    assert!(worst.recovery <= Duration::from_secs(10));
    assert!(worst.place_at_risk <= Duration::from_secs(1));
    assert_eq!(worst.dropped_requests, 0);
}

/// What faults cost the clients, which also depends on how busy the machine is.
#[derive(Clone, Copy, Debug, Default)]
struct Harm {
    /// The longest that any request waited for its answer.
    longest_wait: Duration,
    /// The time from the last server's return until both instances are ready, and each shopper has
    /// finished the visit that the fault held up.
    recovery: Duration,
    /// The time from joining a waitlist until losing Redis can no longer cost the place.
    place_at_risk: Duration,
    /// The requests that a stopping instance dropped. That happens when it closes an idle connection
    /// before it gets round to reading a request that has just arrived on it.
    dropped_requests: u64,
}

impl Harm {
    fn max(self, other: Self) -> Self {
        Self {
            longest_wait: self.longest_wait.max(other.longest_wait),
            recovery: self.recovery.max(other.recovery),
            place_at_risk: self.place_at_risk.max(other.place_at_risk),
            dropped_requests: self.dropped_requests.max(other.dropped_requests),
        }
    }
}

async fn endure_overlapping(seeds: Range<u64>) -> Harm {
    let mut worst = Harm::default();
    for seeds in Vec::from_iter(seeds).chunks(SEEDS_PER_SET_OF_SERVERS) {
        let servers = OwnServers::start();
        for &seed in seeds {
            let shop = match seed % 10 {
                1 | 3 | 5 | 7 => TestApp::builder().restricted_redis(),
                _ => TestApp::builder(),
            };
            let mut rng = StdRng::seed_from_u64(seed);
            let rounds = [(); ROUNDS_PER_SEED].map(|()| Fault::several(&mut rng));
            worst = worst.max(endure(&servers, shop, seed, &rounds).await);
        }
    }
    worst
}

/// Starts a shop, carries the seed's traffic through these rounds, and fails on any complaint.
async fn endure(servers: &OwnServers, shop: Builder, seed: u64, rounds: &[Round]) -> Harm {
    println!("seed {seed}");
    let shop = Server::ALL.into_iter().fold(shop.on(servers), Builder::proxy);
    let app = traffic::shop(shop).start().await;
    let traffic = Traffic::new(&app, seed).await;
    let scene = Scene { servers, app: &app, traffic: &traffic };

    let mut worst = Harm::default();
    let faults = async {
        traffic.visits_each(2).await;
        for round in rounds {
            let harm = endure_round(&scene, round).await;
            println!("  {round:?}: {harm:.2?}");
            worst = worst.max(harm);
            // The next round may be allowed to lose these guests' carts.
            traffic.check_undone_merges().await;
            traffic.open_draw().await;
        }
    };
    let mut complaints = traffic.check_after(faults).await;
    complaints.extend(traffic.check_cold_cache().await);
    // A panic would print the instances' logs after the complaints, and bury them.
    drop(traffic);
    drop(app);
    assert!(complaints.is_empty(), "seed {seed}: {complaints:#?}");
    worst
}

/// Strikes at the instant of a draw, heals the faults, and waits until the shop has recovered.
async fn endure_round(scene: &Scene<'_>, round: &Round) -> Harm {
    let traffic = scene.traffic;
    let mut faults = Vec::new();
    for &fault in round {
        faults.push(scene.prepare(fault).await);
    }
    let place_at_risk = traffic.add_waiters().await;
    traffic.until_draw().await;

    traffic.caller.longest_wait.set(Duration::ZERO);
    for fault in &faults {
        scene.strike(fault).await;
        traffic.keeps_answering().await;
    }
    for fault in faults {
        scene.heal(fault).await;
    }
    let healed_at = Instant::now();
    traffic.recovers().await;
    Harm {
        longest_wait: traffic.caller.longest_wait.get(),
        recovery: healed_at.elapsed(),
        place_at_risk,
        dropped_requests: traffic.caller.broken_by_stopping.take(),
    }
}
