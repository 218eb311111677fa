//! Each shopper makes one visit after another, as a new customer every time. Their seed decides
//! what they do on each.

use rand::prelude::*;

use super::{SHOPPERS, Traffic};
use crate::faults::caller::PAUSE;
use crate::faults::record::Visit;

/// Returns the subject of the customer who makes this visit.
pub fn subject(shopper: usize, visit_number: u32) -> String {
    format!("{shopper}-{visit_number}")
}

impl Traffic<'_> {
    pub(super) async fn run_shopper(&self, shopper: usize) {
        let rng = &mut StdRng::seed_from_u64(self.seed * SHOPPERS as u64 + shopper as u64);
        let visit_count = &self.visit_counts[shopper];
        while !self.is_stopping.get() {
            let mut visit = Visit::new(self.app, subject(shopper, visit_count.get()));
            self.add_to_own_cart(&mut visit, rng).await;
            if rng.random_bool(0.4) {
                self.merge(&mut visit, rng).await;
            }
            if rng.random_bool(0.6) {
                self.check_out(&mut visit, rng).await;
            }
            self.check_shown_cart(&visit).await;
            if rng.random_bool(0.4) {
                self.join_sale(&mut visit, rng).await;
            }
            self.enter_draw(rng).await;
            if rng.random_bool(0.3) {
                self.visit_as_guest(rng).await;
            }
            self.visits.borrow_mut().push(visit);
            visit_count.update(|count| count + 1);
            self.pause(2 * PAUSE).await;
        }
    }
}
