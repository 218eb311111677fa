//! Runs the traffic through rounds of faults, and measures what they cost the clients.

use std::ops::Range;
use std::time::{Duration, Instant};

use rand::prelude::*;

use super::fault::{Fault, Round};
use super::injection::Injector;
use super::traffic::{self, Moment, Traffic};
use crate::support::*;

/// Each shop leaves its queues behind, which make RabbitMQ slower to restart.
const SEEDS_PER_SET_OF_SERVERS: usize = 5;
const ROUNDS_PER_SEED: usize = 2;

#[tokio::test]
async fn every_promise_holds_through_each_fault() {
    run_seed(&OwnServers::start(), TestApp::builder(), 1, &Fault::rounds_covering_all()).await;
}

#[tokio::test]
async fn every_promise_holds_through_a_few_overlapping_faults() {
    run_seeds(0..3).await;
}

/// `SEEDS=7..8` repeats one seed. The bounds on time hold only on a machine with room to spare.
#[tokio::test]
#[ignore = "takes minutes, and needs an idle machine"]
async fn soak() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..20".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range such as 0..20");

    let worst = run_seeds(first.parse().unwrap()..end.parse().unwrap()).await;

    println!("worst of all seeds: {worst:.2?}");
    assert!(worst.longest_wait <= Duration::from_secs(2));
    assert!(worst.recovery <= Duration::from_secs(10));
    assert!(worst.time_to_store_waiter <= Duration::from_secs(1));
    assert_eq!(worst.dropped_requests, 0);
}

/// What faults cost the clients, which also depends on how busy the machine is.
#[derive(Clone, Copy, Debug, Default)]
struct Impact {
    /// The longest that any request waited for its answer.
    longest_wait: Duration,
    /// The time from the last server's return until both instances are ready, and each shopper has
    /// finished the visit that the fault held up.
    recovery: Duration,
    /// The time from joining a waitlist until the place is stored in Postgres. Until then, losing
    /// Redis would lose the place.
    time_to_store_waiter: Duration,
    /// The requests that a stopping instance dropped. That happens when it closes an idle connection
    /// before it gets round to reading a request that has just arrived on it.
    dropped_requests: u64,
}

impl Impact {
    fn max(self, other: Self) -> Self {
        Self {
            longest_wait: self.longest_wait.max(other.longest_wait),
            recovery: self.recovery.max(other.recovery),
            time_to_store_waiter: self.time_to_store_waiter.max(other.time_to_store_waiter),
            dropped_requests: self.dropped_requests.max(other.dropped_requests),
        }
    }
}

async fn run_seeds(seeds: Range<u64>) -> Impact {
    let mut worst = Impact::default();
    for seeds in Vec::from_iter(seeds).chunks(SEEDS_PER_SET_OF_SERVERS) {
        let servers = OwnServers::start();
        for &seed in seeds {
            let shop = match seed % 10 {
                1 | 3 | 5 | 7 => TestApp::builder().restricted_redis(),
                _ => TestApp::builder(),
            };
            let mut rng = StdRng::seed_from_u64(seed);
            let rounds = [(); ROUNDS_PER_SEED].map(|()| Fault::random_round(&mut rng));
            worst = worst.max(run_seed(&servers, shop, seed, &rounds).await);
        }
    }
    worst
}

/// Starts a shop, carries the seed's traffic through these rounds, and fails on any complaint.
async fn run_seed(servers: &OwnServers, shop: Builder, seed: u64, rounds: &[Round]) -> Impact {
    println!("seed {seed}");
    let shop = Server::ALL.into_iter().fold(shop.on(servers), Builder::proxy);
    let app = traffic::shop(shop).start().await;
    let traffic = Traffic::new(&app, seed).await;
    let injector = Injector { servers, app: &app, traffic: &traffic };

    let mut worst = Impact::default();
    let faults = async {
        traffic.wait_for_visits_per_shopper(2).await;
        for (round, moment) in rounds.iter().zip([Moment::Round, Moment::Seal].into_iter().cycle())
        {
            let impact = run_round(&injector, round, moment).await;
            println!("  {round:?} at {moment:?}: {impact:.2?}");
            worst = worst.max(impact);
            // Check these guests' carts now, because a fault in the next round could excuse their
            // loss.
            traffic.check_undone_merges().await;
            traffic.open_draw().await;
        }
    };
    let mut complaints = traffic.run_during_and_check(faults).await;
    complaints.extend(traffic.check_cold_cache().await);
    // Drop the instances before asserting. Dropped during a panic, they would print their logs and
    // bury the complaints.
    drop(traffic);
    drop(app);
    assert!(complaints.is_empty(), "seed {seed}: {complaints:#?}");
    worst
}

/// Injects the round's faults at this moment of a draw, heals them, and waits for the shop to
/// recover.
async fn run_round(injector: &Injector<'_>, round: &Round, moment: Moment) -> Impact {
    let traffic = injector.traffic;
    let mut faults = Vec::new();
    for &fault in round {
        faults.push(injector.prepare(fault).await);
    }
    let time_to_store_waiter = traffic.add_waiters().await;
    traffic.trigger_draw(moment).await;

    traffic.caller.longest_wait.set(Duration::ZERO);
    for fault in &faults {
        injector.inject(fault).await;
        traffic.wait_for_more_answers().await;
    }
    for fault in faults {
        injector.heal(fault).await;
    }
    let healed_at = Instant::now();
    traffic.wait_for_recovery().await;
    Impact {
        longest_wait: traffic.caller.longest_wait.get(),
        recovery: healed_at.elapsed(),
        time_to_store_waiter,
        dropped_requests: traffic.caller.broken_during_shutdown.take(),
    }
}
