//! The promises, while servers and instances die.
//!
//! Two instances carry seeded `traffic`, whose clients retry and keep a `record` of every answer.
//! Meanwhile each `fault` comes and goes, striking at the instant of one of the `draws`. Then `check`
//! compares the record with the stored data.

mod caller;
mod cluster;
mod fault;
mod outages;
mod record;
mod replica;
mod standby;
mod traffic;

use std::ops::Range;
use std::time::{Duration, Instant};

use rand::prelude::*;

use self::fault::{Fault, Scene};
use self::traffic::Traffic;
use crate::support::*;

#[tokio::test]
async fn every_promise_holds_through_each_fault() {
    endure(&OwnServers::start(), TestApp::builder(), 1, Fault::each_once()).await;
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
    assert!(worst.answer <= Duration::from_secs(2) && worst.recovery <= Duration::from_secs(10));
    assert!(worst.place_at_risk <= Duration::from_secs(1) && worst.dropped == 0);
}

#[tokio::test]
async fn the_checker_complains_when_idempotency_keys_are_not_kept() {
    let app = traffic::shop(TestApp::builder()).start().await;
    let forget = "CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN DELETE FROM idempotency_keys WHERE id = NEW.id; RETURN NULL; END';
                  CREATE TRIGGER forget AFTER INSERT ON idempotency_keys
                      FOR EACH ROW EXECUTE FUNCTION forget()";
    app.postgres().await.batch_execute(forget).await.unwrap();

    let traffic = Traffic::new(&app, 1).await;
    let complaints = traffic.check_after(traffic.visits_each(4)).await;
    assert!(complaints.iter().any(|complaint| complaint.contains("cart")), "{complaints:#?}");
}

#[tokio::test]
async fn the_checker_complains_of_a_lost_entry_and_a_lost_waiter() {
    let app = traffic::shop(TestApp::builder()).start().await;
    let traffic = Traffic::new(&app, 1).await;
    let lose_both = async {
        traffic.add_waiters().await;
        traffic.until_draw().await;
        let lose = "DELETE FROM seckill_waiters WHERE position = 1;
                    UPDATE seckill_entries SET entry_id = gen_random_uuid() WHERE item = 0";
        app.postgres().await.batch_execute(lose).await.unwrap();
        traffic.guest_carts_at_risk.set(true);
        traffic.cache_may_lag.set(true);
        app.flush_redis().await;
        traffic.recovers().await;
    };

    let complaints = traffic.check_after(lose_both).await;
    for expected in ["the entries", "a waiter's place"] {
        assert!(
            complaints.iter().any(|complaint| complaint.starts_with(expected)),
            "{complaints:#?}"
        );
    }
}

/// What faults cost the clients, which also depends on how busy the machine is.
#[derive(Clone, Copy, Debug, Default)]
struct Harm {
    /// The longest that any request waited.
    answer: Duration,
    /// From the last server's return until both instances are ready, and each shopper has finished
    /// the visit that the fault held up.
    recovery: Duration,
    /// From joining a waitlist until losing Redis can no longer cost the place.
    place_at_risk: Duration,
    /// Requests that a stopping instance dropped. It does when it closes an idle connection before it
    /// gets round to reading a request that has just arrived on it.
    dropped: u64,
}

impl Harm {
    fn max(self, other: Self) -> Self {
        Self {
            answer: self.answer.max(other.answer),
            recovery: self.recovery.max(other.recovery),
            place_at_risk: self.place_at_risk.max(other.place_at_risk),
            dropped: self.dropped.max(other.dropped),
        }
    }
}

async fn endure_overlapping(seeds: Range<u64>) -> Harm {
    let mut worst = Harm::default();
    // Each shop leaves its queues behind, which make RabbitMQ slower to restart.
    for seeds in Vec::from_iter(seeds).chunks(5) {
        let servers = OwnServers::start();
        for &seed in seeds {
            let shop = match seed % 10 {
                1 | 3 | 5 | 7 => TestApp::builder().restricted_redis(),
                _ => TestApp::builder(),
            };
            let mut rng = StdRng::seed_from_u64(seed);
            let rounds = (0..2).map(|_| Fault::several(&mut rng)).collect();
            worst = worst.max(endure(&servers, shop, seed, rounds).await);
        }
    }
    worst
}

/// The faults of one round overlap.
async fn endure(servers: &OwnServers, shop: Builder, seed: u64, rounds: Vec<Vec<Fault>>) -> Harm {
    println!("seed {seed}");
    let shop = Server::ALL.into_iter().fold(shop.on(servers), Builder::proxy);
    let app = traffic::shop(shop).start().await;
    let traffic = Traffic::new(&app, seed).await;
    let scene = Scene { servers, app: &app, traffic: &traffic };

    let mut worst = Harm::default();
    let faults = async {
        traffic.visits_each(2).await;
        for round in &rounds {
            let mut prepared = Vec::new();
            for fault in round {
                prepared.push(fault.prepare(&scene).await);
            }
            let place_at_risk = traffic.add_waiters().await;
            traffic.until_draw().await;
            traffic.caller.longest_wait.take();
            for fault in &prepared {
                fault.strike(&scene).await;
                traffic.keeps_answering().await;
            }
            for fault in prepared {
                fault.heal(&scene).await;
            }
            let healed = Instant::now();
            traffic.recovers().await;
            let harm = Harm {
                answer: traffic.caller.longest_wait.get(),
                recovery: healed.elapsed(),
                place_at_risk,
                dropped: traffic.caller.broken_by_stopping.take(),
            };
            println!("  {round:?}: {harm:.2?}");
            worst = worst.max(harm);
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
