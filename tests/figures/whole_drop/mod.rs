//! A whole drop, with everything at once, on two instances of which one is killed halfway.
//!
//! A crowd watches the sale (`spectators`), and floods it with polls and buys (`floods`), while the
//! staff keep the dashboard open (`staff`). In the midst of that, `shoppers` arrive at a steady
//! pace, buy or join a waitlist, hear of their order on their socket, and pay. They are the ones who
//! are measured. Some never pay, so their orders expire and the waitlists move.

mod floods;
mod sale;
mod shoppers;
mod staff;

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::time::sleep;

use self::floods::Floods;
use self::sale::Sale;
use self::staff::Staff;
use crate::deployment::{Deployment, conclude};
use crate::machine::peak_mebibytes;
use crate::size::scaled;
use crate::spectators::{MY_TICKET, STOCK, Spectators};
use crate::support::*;
use crate::timings::Timings;

const WATCHERS: usize = 16_000;
const GATHERING: Duration = Duration::from_secs(6);
const KILL_AFTER: Duration = Duration::from_secs(18);
/// The sale ends after this long. The floods last a little longer, while the last winners pay.
const SALE_LASTS: Duration = Duration::from_secs(42);
const FLOODS_LAST: Duration = Duration::from_secs(45);

pub async fn with_one_of_two_instances_killed() {
    let shop = Deployment::on_loopback().await;
    let app = &shop.app;
    let doomed = app.instance.start_twin().await;
    let sale = Sale::create(app, &doomed).await;
    let staff = Staff::sign_in(&sale).await;
    let floods = Floods::prepare(&sale);
    let watchers = scaled(WATCHERS);
    let crowd = Spectators::new();
    let documents = [STOCK, MY_TICKET];
    crowd.gather_over(app, &sale.instances(), watchers, GATHERING, &sale.id, &documents).await;

    let kill = async {
        sleep(KILL_AFTER).await;
        doomed.kill().await;
        Instant::now()
    };
    let kill = kill.shared();
    let end = async {
        sleep(SALE_LASTS).await;
        sale.end().await;
        Instant::now()
    };
    let end = end.shared();
    let (floods, pages, shoppers, killed_at, ended_at) = tokio::join!(
        floods.run(FLOODS_LAST, kill.clone()),
        staff.watch_until(end.clone()),
        shoppers::play(&sale),
        kill,
        end,
    );

    shoppers.print();
    floods.print();
    pages.print();
    eventually("every watcher to hear of the end", async || {
        crowd.assert_no_subscription_ended();
        crowd.seen.heard_end_at.lock().len() == watchers
    })
    .await;
    let back = since(killed_at, &crowd.seen.back_at.lock());
    let heard = since(ended_at, &crowd.seen.heard_end_at.lock());
    println!("{watchers} watchers, none of whose subscriptions ended");
    println!("  from the kill until its watchers heard from the survivor: {back}");
    println!("  from the sale's end until they heard of it: {heard}");
    drop(crowd);
    println!("{} MiB at the peak", peak_mebibytes(app.instance.process().pid()));
    shop.settle().await;
    conclude(app).await;
    shoppers.assert_that_all_got_their_orders(&sale).await;
}

fn since(start: Instant, times: &[Instant]) -> Timings {
    Vec::from_iter(times.iter().map(|time| time.saturating_duration_since(start))).into()
}
