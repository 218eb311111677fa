//! The shop on a Redis Cluster of three primaries and three replicas.

use std::ops::RangeInclusive;

use nix::sys::signal::Signal;

use super::damage::Effect;
use super::traffic::{self, Moment, Traffic};
use crate::journey;
use crate::support::*;

const PASSWORD: &str = "the-clusters-password";
/// The hash slots of each primary.
const SLOTS: [RangeInclusive<u16>; 3] = [0..=5460, 5461..=10922, 10923..=16383];

#[tokio::test]
async fn the_journeys_pass_and_a_seckill_outlives_its_primary() {
    let nodes = start_cluster().await;
    let hosts: Vec<_> = nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect();
    let url = format!("redis+cluster://:{PASSWORD}@{}", hosts.join(","));
    let shop = || TestApp::builder().set("REDIS_URL", &url);
    journey::take_all(shop).await;

    let app = traffic::shop(shop()).start().await;
    let report = app.run(&["check"]).await.stdout;
    assert!(
        report.contains("allows every command") && report.contains("appendonly off"),
        "{report}"
    );
    let traffic = Traffic::new(&app, 1).await;
    let sale_key = format!("{}:v1:seckill:{{{}}}:state", app.namespace, traffic.sale_id);
    let node_with_the_sale = async || {
        for node in &nodes {
            // Every other node answers MOVED.
            if node.ask(&["EXISTS", &sale_key]).await == Ok(true) {
                return Some(node);
            }
        }
        None
    };
    let failover = async {
        traffic.wait_for_visits_per_shopper(3).await;
        let primary = eventually_some("the sale's primary", node_with_the_sale).await;
        traffic.add_waiters().await;
        traffic.trigger_draw(Moment::Round).await;
        traffic.note_fault(Effect::RedisLosesRecentWrites);
        primary.process.signal(Signal::SIGKILL);
        app.instance.restart().await;
        primary.process.output().await;
        traffic.wait_for_more_answers().await;

        eventually_some("a replica to take over", node_with_the_sale).await;
        let ordered = format!(
            "SELECT sum(ordered)::bigint FROM seckill_items WHERE seckill_id = '{}'",
            traffic.sale_id
        );
        let orders = async || app.count(&ordered).await;
        let before = orders().await;
        eventually("the sale to go on", async || orders().await > before).await;
        traffic.wait_for_recovery().await;
    };
    assert_eq!(traffic.run_during_and_check(failover).await, [""; 0]);
}

async fn start_cluster() -> Vec<OwnRedis> {
    let mut nodes: Vec<OwnRedis> = Vec::new();
    for _ in 0..2 * SLOTS.len() {
        let [bus_port] = free_ports().map(|port| port.to_string());
        let settings = [
            "--cluster-enabled",
            "yes",
            "--cluster-node-timeout",
            "2000",
            "--cluster-port",
            &bus_port,
        ];
        let node = OwnRedis::start_with(PASSWORD, &settings).await;
        if let Some(first) = nodes.first() {
            first
                .run_until_it_succeeds(&[
                    "CLUSTER",
                    "MEET",
                    "127.0.0.1",
                    &node.port.to_string(),
                    &bus_port,
                ])
                .await;
        }
        nodes.push(node);
    }
    let (primaries, replicas) = nodes.split_at(SLOTS.len());
    for (primary, slots) in primaries.iter().zip(SLOTS) {
        let first = slots.start().to_string();
        let last = slots.end().to_string();
        primary.run_until_it_succeeds(&["CLUSTER", "ADDSLOTSRANGE", &first, &last]).await;
    }
    for (primary, replica) in primaries.iter().zip(replicas) {
        let id = primary.run_until_it_succeeds(&["CLUSTER", "MYID"]).await;
        replica.run_until_it_succeeds(&["CLUSTER", "REPLICATE", &id]).await;
    }
    for replica in replicas {
        replica.reports(&["INFO", "replication"], "master_link_status:up").await;
    }
    for node in &nodes {
        node.reports(&["CLUSTER", "INFO"], "cluster_state:ok").await;
    }
    nodes
}
