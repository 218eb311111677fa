//! Runs cases in turn with the floor, and reports each as a share of it.
//!
//! The floor is the rate of round trips that do no work, which says how fast the machine is just then.

use std::fmt::Debug;

use crate::machine;
use crate::outcome::Outcome;
use crate::size::rounds;
use crate::support::*;

/// Returns each case's median run, in the order of the cases.
///
/// The rounds interleave, so that a slow minute of the machine falls on all cases alike.
pub async fn against_the_floor<Case: Copy + Debug>(
    app: &TestApp,
    cases: &[Case],
    run: impl AsyncFn(Case) -> Outcome,
) -> Vec<Outcome> {
    let mut floors = Vec::new();
    let mut runs = vec![Vec::new(); cases.len()];
    for _ in 0..rounds() {
        floors.push(machine::floor(app).await);
        for (case, runs) in cases.iter().zip(&mut runs) {
            runs.push(run(*case).await);
        }
        let rates = runs.iter().flat_map(|runs| runs.last()).map(Outcome::rate);
        println!("a round: {:.0?}", Vec::from_iter(rates));
    }
    floors.sort_by(f64::total_cmp);
    let [least, floor, most] = [0, floors.len() / 2, floors.len() - 1].map(|index| floors[index]);
    println!("floor: {floor:.0}/s, from {least:.0} to {most:.0}");
    let medians = Vec::from_iter(runs.into_iter().map(Outcome::median));
    for (case, outcome) in cases.iter().zip(&medians) {
        println!(
            "{:26} {:.4} of the floor: {outcome}",
            format!("{case:?}").trim_matches('"'),
            outcome.rate() / floor
        );
    }
    medians
}
