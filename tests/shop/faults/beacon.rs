//! The traffic's draws, with a relay that is silent, late or lying, and instances that are killed at
//! the seal and at the round.

use std::time::Duration;

use super::fault::Fault;
use super::traffic::{self, Moment, Traffic};
use crate::support::*;

#[tokio::test]
async fn every_draw_is_the_one_that_its_round_gives_whatever_the_relay_does_and_whoever_dies() {
    let relay = TestBeacon::start(BEACON_SECRET).await.unwrap();
    let shop = TestApp::builder().set("RUSHCART_BEACON_URL", &relay.url());
    let app = traffic::shop(shop).start().await;
    let traffic = Traffic::new(&app, 1).await;
    let waiting = "SELECT count(*) FROM seckills WHERE sealed_at IS NOT NULL AND drawn_at IS NULL";

    let faults = async {
        for (behaviour, moment) in [
            (Behaviour::Honest, Moment::Seal),
            (Behaviour::Honest, Moment::Round),
            (Behaviour::Silent, Moment::Seal),
            (Behaviour::Late(Duration::from_secs(2)), Moment::Round),
            (Behaviour::Lying, Moment::Round),
        ] {
            relay.behave(behaviour);
            traffic.trigger_draw(moment).await;
            if let Some(effect) = Fault::InstanceKilled.effect() {
                traffic.note_fault(effect);
            }
            app.instance.kill().await;
            app.instance.restart().await;
            traffic.wait_for_recovery().await;
            if matches!(behaviour, Behaviour::Silent | Behaviour::Lying) {
                eventually_eq(async || app.count(waiting).await, 1).await;
                relay.behave(Behaviour::Honest);
            }
            traffic.wait_for_draws().await;
            traffic.open_draw().await;
        }
    };

    assert_eq!(traffic.run_during_and_check(faults).await, [""; 0]);
}
