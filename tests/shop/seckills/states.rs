//! A sale's state is worked out in Rust, in SQL and in Lua. The three must agree on any sale.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*, strategy::ValueTree, test_runner::TestRunner};

use crate::{drops::items, support::*};

const SALE_COUNT: usize = 80;
const STATES: [&str; 5] = ["SCHEDULED", "LIVE", "PAUSED", "SOLD_OUT", "ENDED"];

/// All that the state of a sale of two items depends on.
#[derive(Debug)]
struct Circumstances {
    is_past_start: bool,
    is_past_end: bool,
    is_draw: bool,
    is_drawn: bool,
    paused: bool,
    stopped: bool,
    closed: bool,
    /// Each item has one unit, and this is what has become of it.
    units: Vec<Unit>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Unit {
    Untouched,
    Ordered,
    OrderedAndReturned,
    OwedToWinner,
}

prop_compose! {
    /// The weights keep most sales from ending, which would hide the rest of the rule.
    fn circumstances()(
        is_past_start in prop::bool::weighted(0.8),
        is_past_end in prop::bool::weighted(0.1),
        is_draw in prop::bool::weighted(0.4),
        is_drawn in prop::bool::weighted(0.6),
        paused in prop::bool::weighted(0.2),
        stopped in prop::bool::weighted(0.1),
        closed in prop::bool::weighted(0.1),
        units in vec(prop_oneof![
            1 => Just(Unit::Untouched),
            2 => Just(Unit::Ordered),
            1 => Just(Unit::OrderedAndReturned),
            2 => Just(Unit::OwedToWinner),
        ], 2),
    ) -> Circumstances {
        Circumstances { is_past_start, is_past_end, is_draw, is_drawn, paused, stopped, closed, units }
    }
}

impl Circumstances {
    /// The statements that put a new sale into these circumstances.
    fn to_sql(&self, id: &str) -> String {
        let Self { is_draw, is_drawn, paused, stopped, closed, .. } = self;
        let start_in_hours = if self.is_past_start || self.is_past_end { -2 } else { 1 };
        let end_in_hours = if self.is_past_end { -1 } else { 2 };
        let mut sql = format!(
            "UPDATE seckills SET
                 starts_at = now() + '{start_in_hours} hours', ends_at = now() + '{end_in_hours} hours',
                 entries_open_at = CASE WHEN {is_draw} THEN now() - interval '3 hours' END,
                 seed = CASE WHEN {is_draw} THEN 'a seed' END,
                 drawn_at = CASE WHEN {is_draw} AND {is_drawn} THEN now() END,
                 paused = {paused}, stopped = {stopped}, closed = {closed}
             WHERE id = '{id}';"
        );
        for (item, unit) in self.units.iter().enumerate() {
            let counters = match unit {
                Unit::Untouched => continue,
                Unit::Ordered => "ordered = 1",
                Unit::OrderedAndReturned => "ordered = 1, returned = 1",
                Unit::OwedToWinner => "units_drawn_for = 1, owed_to_winners = 1",
            };
            sql += &format!(
                "UPDATE seckill_items SET {counters} WHERE seckill_id = '{id}' AND item = {item};"
            );
        }
        sql
    }
}

#[tokio::test]
async fn rust_sql_and_lua_give_every_sale_the_same_state() {
    // Without workers, nothing draws, closes or rebuilds a sale unasked.
    let app = TestApp::builder().set("RUSHCART_ROLE", "api").start().await;
    let admin = app.admin().await;
    for sku in ["SHOE-0", "SHOE-1"] {
        admin.create_product(sku, "150", 1_000).await;
    }
    let mut runner = TestRunner::deterministic();
    let mut sales = BTreeMap::new();
    let mut statements = String::new();
    for case in vec(circumstances(), SALE_COUNT).new_tree(&mut runner).unwrap().current() {
        let created = admin.seckill_create(json!({ "items": items(&[1, 1]) })).await.accepted();
        let id = created["seckill"].id().to_owned();
        statements += &case.to_sql(&id);
        sales.insert(id, case);
    }
    app.run_sql(&statements).await;
    app.flush_redis().await;

    let mut listed_states = BTreeMap::new();
    for state in STATES {
        let list = format!("{{ seckills(first: 100, states: [{state}]) {{ nodes {{ id }} }} }}");
        for sale in admin.call(&list, json!({})).await["nodes"].list() {
            listed_states.insert(sale.id().to_owned(), state);
        }
    }
    assert_eq!(BTreeSet::from_iter(listed_states.values()).len(), STATES.len());

    for (id, case) in &sales {
        let state = async || admin.seckill(id).await["stock"]["state"].take();
        let by_sql = listed_states[id];
        assert_eq!(state().await, by_sql, "Rust differs from SQL for {case:?}");
        if case.closed {
            continue;
        }

        // Each of these mutations changes nothing, and loads the sale into Redis.
        let mutation = match by_sql {
            "ENDED" => "seckillEnd",
            "PAUSED" => "seckillPause",
            _ => "seckillResume",
        };
        admin.act_on(mutation, id, "").await.accepted();
        assert_eq!(app.redis_keys(&format!("*{id}*:state")).await.len(), 1);
        assert_eq!(state().await, by_sql, "Lua differs from SQL for {case:?}");
    }
}
