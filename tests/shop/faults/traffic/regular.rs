//! A regular customer, who adds to one cart from several tabs at once for the whole run.

use futures_util::future::join_all;
use rand::prelude::*;

use super::Traffic;
use crate::faults::caller::PAUSE;
use crate::support::*;

pub const SUBJECT: &str = "regular";

/// How many tabs add at once. Including double clicks, three make at most 430 of the 1,200 requests
/// a minute that a customer is allowed, which leaves room for retries.
const TABS: usize = 3;

impl Traffic<'_> {
    pub(super) async fn run_regular_customer(&self) {
        let client = self.regular.borrow().client.clone();
        let mut rng = StdRng::seed_from_u64(self.seed);
        let mut tab_rngs = [(); TABS].map(|()| StdRng::seed_from_u64(rng.random()));
        // Two tabs add to the same lines, which have attributes, and one to the plain lines.
        let print = json!([{ "key": "Print", "value": SUBJECT }]);
        let prints: [Value; TABS] = [print.clone(), print, Value::Null];
        while !self.is_stopping.get() {
            let start = self.caller.start_cart_change();
            let tabs = tab_rngs.iter_mut().zip(&prints);
            let adds = tabs.map(|(rng, attributes)| self.add_any_line(&client, attributes, rng));
            let added = Vec::from_iter(join_all(adds).await.into_iter().flatten());
            if !added.is_empty() {
                self.note_cart_change(SUBJECT, start);
            }
            for line in added {
                self.regular.borrow_mut().add_to_cart(line);
            }
            self.pause(10 * PAUSE).await;
        }
    }
}
