//! Measures Vendure on the same machine in the same run. `peer/README.md` describes its set-up.

use tokio::process::Command;

use crate::cases::{Bench, Case};
use crate::deployment::Deployment;
use crate::machine::output;
use crate::size::rounds;
use crate::speed::top_rates;
use crate::support::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/figures/peer");
/// This folder is kept between runs, since it holds Vendure's packages.
const WORK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peer");
/// The cases in which both do the same work for one request, with their names in Vendure's report.
const CASES: [(Case, &str); 3] = [
    (Case::ProductRead, "productRead"),
    (Case::CartRead, "cartRead"),
    (Case::CartWrite, "cartWrite"),
];

async fn node(args: &[&str]) -> String {
    output(Command::new("node").current_dir(FOLDER).args(args).arg(WORK)).await
}

/// The ratios are of Rushcart's median run to Vendure's best.
pub async fn against_vendure() {
    let ours = {
        let bench = Bench::with_carts(Deployment::on_loopback().await.app, 5).await;
        top_rates(&bench, &CASES.map(|(case, _)| case)).await
    };
    // An interrupted run may have left Vendure running.
    node(&["peer.js", "down"]).await;
    node(&["peer.js", "up"]).await;
    let mut runs = Vec::<Value>::new();
    for _ in 0..rounds() {
        runs.push(serde_json::from_str(&node(&["measure.js"]).await).unwrap());
    }
    node(&["peer.js", "down"]).await;

    println!("Vendure {}:", runs[0]["vendure"].text());
    for ((case, name), ours) in CASES.into_iter().zip(ours) {
        let rates =
            Vec::from_iter(runs.iter().map(|run| run[name]["requestsPerSecond"].as_f64().unwrap()));
        let times = ours.rate() / rates.iter().copied().fold(0.0, f64::max);
        println!(
            "{:16} {rates:.0?}/s; Rushcart does {times:.0} times the best",
            format!("{case:?}")
        );
    }
}
