//! The benchmarks behind `docs/performance.md`. `scripts/bench` runs them all, and
//! `scripts/bench speed` the one of that name. They need Linux and an idle machine.
//! `RUSHCART_TEST_BINARY` names another build to measure, such as that of an earlier release.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod attributes;
mod audience;
mod books;
mod cases;
mod checkouts;
mod constants;
mod crowd;
mod currencies;
mod delay;
mod deliveries;
mod deployment;
mod discounts;
mod draw;
mod dropped_sockets;
mod entrants;
mod erasing;
mod everything;
mod expiry;
mod history;
mod idle;
mod idle_carts;
mod import;
mod limited;
mod load;
mod losers;
mod machine;
mod many_sales;
mod operations;
mod order_search;
mod outcome;
mod overload;
mod parcels;
mod payments;
mod peer;
mod purchases;
mod receiver;
mod redis_memory;
mod refusals;
mod release;
mod request;
mod rounds;
mod rush;
mod search;
mod sign_ins;
mod size;
mod spectators;
mod speed;
mod stage;
mod starvation;
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../shop/support/mod.rs"]
mod support;
mod tab;
mod table;
mod timings;
mod traces;
mod upgrade;
mod visit;
mod waiters;
mod watchers;
mod whole_drop;

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Instant;

use futures_util::FutureExt;

use crate::size::named_by;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let figures = [
        ("speed", speed::with_default_settings().boxed_local()),
        ("distant", speed::with_all_servers_a_zone_away().boxed_local()),
        ("unlimited", speed::without_limits_or_webhook().boxed_local()),
        ("traces", traces::off_sampled_and_on().boxed_local()),
        ("paced", speed::at_half_of_each_top_rate().boxed_local()),
        ("checkouts", checkouts::on_loopback().boxed_local()),
        ("checkouts-distant", checkouts::with_postgres_a_zone_away().boxed_local()),
        ("limited", limited::beside_an_unlimited_product().boxed_local()),
        ("limited-history", limited::for_a_customer_with_twenty_thousand_orders().boxed_local()),
        ("discounts", discounts::one_capped_code_in_a_rush().boxed_local()),
        ("payments", payments::of_one_product().boxed_local()),
        ("purchases", purchases::on_loopback().boxed_local()),
        ("purchases-distant", purchases::with_all_servers_a_zone_away().boxed_local()),
        ("crowd", crowd::on_loopback().boxed_local()),
        ("crowd-distant", crowd::with_postgres_a_zone_away().boxed_local()),
        ("losers", losers::three_hundred_with_password_sessions().boxed_local()),
        ("sign-ins", sign_ins::a_crowd_within_three_seconds().boxed_local()),
        ("starve-crowd", starvation::five_hundred_clients_on_one_product().boxed_local()),
        ("starve-repricing", starvation::a_repricing_beside_checkouts().boxed_local()),
        ("webhook-slow", deliveries::one_answer_in_thirty_is_slow().boxed_local()),
        ("webhook-refusing", deliveries::a_thousand_events_are_refused().boxed_local()),
        ("webhook-sigterm", deliveries::sigterm_with_deliveries_in_flight().boxed_local()),
        ("one-item", speed::attempts_and_orders().boxed_local()),
        ("currencies", currencies::buys_of_an_item_with_thirty_other_prices().boxed_local()),
        ("entries", speed::entries().boxed_local()),
        ("entrants", entrants::a_million_are_listed_searched_and_exported().boxed_local()),
        ("draw", draw::a_million_entries_for_ten_thousand_units().boxed_local()),
        (
            "many-sales",
            many_sales::five_hundred_buys_a_second_over_three_hundred_sales().boxed_local(),
        ),
        ("waiters", waiters::ten_thousand_follow_their_tickets().boxed_local()),
        ("peer-vendure", peer::against_vendure().boxed_local()),
        ("peer-constants", constants::against_mercurius_and_nginx().boxed_local()),
        ("uncached", speed::with_and_without_the_cache().boxed_local()),
        ("lines", speed::carts_of_growing_length().boxed_local()),
        ("attributes", attributes::carts_with_and_without().boxed_local()),
        ("everything", everything::in_a_small_and_a_large_shop().boxed_local()),
        ("operations", operations::page_after_a_busy_week().boxed_local()),
        ("books", books::with_a_million_orders().boxed_local()),
        ("parcels", parcels::among_a_million_orders().boxed_local()),
        ("order-search", order_search::among_a_million_orders().boxed_local()),
        ("upgrade", upgrade::a_million_orders_of_each_release().boxed_local()),
        ("erasing", erasing::among_a_million_orders().boxed_local()),
        ("customer-export", erasing::one_customer_with_twenty_thousand_orders().boxed_local()),
        ("watchers", watchers::ten_thousand_watch_one_sale().boxed_local()),
        ("audience", audience::seventeen_thousand_watch_twelve_sizes().boxed_local()),
        ("audience-wide", audience::eighteen_thousand_watch_fifty_items().boxed_local()),
        ("reconnect", audience::ten_thousand_connect_within_two_seconds().boxed_local()),
        ("socket-memory", audience::memory_for_two_subscriptions().boxed_local()),
        ("countdowns", watchers::ten_thousand_countdowns().boxed_local()),
        ("dropped", dropped_sockets::ten_thousand_sockets_drop_without_a_goodbye().boxed_local()),
        ("overload-checkouts", overload::checkouts_that_never_wait().boxed_local()),
        ("overload-polite", overload::checkouts_that_wait_a_second().boxed_local()),
        ("overload-products", overload::reads_of_a_product().boxed_local()),
        ("overload-orders", overload::reads_of_orders().boxed_local()),
        ("drop", whole_drop::with_one_of_two_instances_killed().boxed_local()),
        ("rush", rush::two_thousand_buyers_for_a_hundred_units().boxed_local()),
        (
            "rehearsal",
            rush::twenty_thousand_buyers_for_a_thousand_units_on_two_instances().boxed_local(),
        ),
        ("expiry-one", expiry::one_order_with_and_without_redis().boxed_local()),
        ("expiry-many", expiry::ten_thousand_orders_due_at_once().boxed_local()),
        ("idle", idle::statements_a_second().boxed_local()),
        ("idle-sales", idle::two_thousand_live_sales().boxed_local()),
        ("idle-carts", idle_carts::a_hundred_thousand_become_due_at_once().boxed_local()),
        ("import", import::a_hundred_thousand_rows().boxed_local()),
        ("search", search::among_a_million_products().boxed_local()),
        ("redis-memory", redis_memory::each_kind_of_data().boxed_local()),
        ("refusals", refusals::each_limit_refuses_quickly().boxed_local()),
    ];
    // Cargo adds `--bench`.
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let names = figures.each_ref().map(|(name, _)| *name);
    let chosen = Vec::from_iter(wanted.iter().flat_map(|word| named_by(word, &names)));
    machine::allow_many_files();
    let mut failed = Vec::new();
    for (name, figure) in figures {
        if wanted.is_empty() || chosen.contains(&name) {
            println!("\n== {name}");
            let began = Instant::now();
            // A figure that fails has printed why, and the others still run.
            if AssertUnwindSafe(figure).catch_unwind().await.is_err() {
                failed.push(name);
            }
            println!("({name} took {:.0?})", began.elapsed());
        }
    }
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("\nfailed: {}", failed.join(", "));
    ExitCode::FAILURE
}
