//! The shop's own server, which follows `events` on both instances and must see each exactly once.

use std::collections::{BTreeSet, HashMap};

use super::Traffic;
use crate::events::log::EVENTS;
use crate::faults::caller::PAUSE;
use crate::support::*;

const STORED_EVENTS: &str = "SELECT id::text FROM events";

#[derive(Default)]
pub struct EventReader {
    cursor: Value,
    seen: Vec<Value>,
}

impl Traffic<'_> {
    pub(super) async fn run_event_reader(&self) {
        while !self.is_stopping.get() {
            self.read_new_events().await;
            self.pause(4 * PAUSE).await;
        }
    }

    async fn read_new_events(&self) {
        loop {
            let arguments = json!({ "first": 100, "after": self.event_reader.borrow().cursor });
            let mut page = self.caller.call(&self.admin, EVENTS, arguments).await;
            let mut reader = self.event_reader.borrow_mut();
            reader.seen.extend(page["nodes"].list().iter().cloned());
            reader.cursor = page["pageInfo"]["endCursor"].take();
            if page["pageInfo"]["hasNextPage"] == false {
                return;
            }
        }
    }

    /// Checks the reader against the stored events. The audit checks those against the orders.
    pub(super) async fn check_events(&self) {
        self.read_new_events().await;
        let seen = self.event_reader.take().seen;
        let rows = self.app.postgres().await.query(STORED_EVENTS, &[]).await.unwrap();
        let mut unseen = BTreeSet::from_iter(rows.iter().map(|row| row.get::<_, &str>(0)));
        let mut versions = HashMap::new();
        for event in &seen {
            if !unseen.remove(event.id()) {
                self.complaints.add(format!("an event was read twice, or is not stored: {event}"));
            }
            let body: Value = serde_json::from_str(event["body"].text()).unwrap();
            let order = &body["data"]["order"];
            if let Some(version) = order["version"].as_i64()
                && versions.insert(order.id().to_owned(), version) > Some(version)
            {
                self.complaints.add(format!("an event came after a later one: {event}"));
            }
        }
        self.complaints.compare("events that the reader missed", BTreeSet::new(), unseen);
        println!("  checked {} events", seen.len());
    }
}
