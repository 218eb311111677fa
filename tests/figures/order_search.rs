//! Search among a million orders: how long it takes to index what 0.2 stored, and then to answer
//! each kind of search, alone and with other filters.

use std::time::{Duration, Instant};

use crate::books::run_unchecked;
use crate::release::{self, RELEASE_0_2};
use crate::support::*;
use crate::timings::Timings;

const ORDERS: &str = "1000000";
const TRIES: usize = 21;
const BOUND: Duration = Duration::from_millis(100);
const SALE: &str = "00000000-0000-0000-0000-000000000001";

pub async fn among_a_million_orders() {
    let app = RELEASE_0_2.stopped_shop().await;
    run_unchecked(&app, &include_str!("order_search.sql").replace("$1", ORDERS)).await;
    println!("migrated in {:.1?}", release::upgrade(&app).await);
    println!("indexed in the background in {:.0?}", release::until_indexed(&app).await);

    let admin = app.admin().await;
    let ago = |days: i64| json!(seconds_from_now(-86_400 * days));
    let of_a_sale = format!("seckillId: {SALE:?}");
    let long_ago = format!("createdBefore: {}", ago(200));
    let changed = format!("updatedFrom: {}", ago(30));
    let mut too_slow = Vec::new();
    for (case, search, filter, matches) in [
        ("no match", "nobody", "", 0),
        ("a number", "#777777", "", 1),
        ("a payment's reference", "BANK-7777", "", 1),
        ("an email", "wholesale3@gmail.example", "", 1),
        ("a phone number", "0151 2077 7777", "", 1),
        ("a postcode", "10115", "", 20),
        ("a domain that a third have", "@gmail.example", "", 20),
        ("a name that a tenth have", "wang", "", 20),
        ("a name that 1 in 100 has", "smith", "", 20),
        ("a name that 1 in 300 has", "novak", "", 20),
        ("a name that 1 in 400 has", "okafor", "", 20),
        ("a name that only the oldest 10,000 have", "wholesale", "", 20),
        ("one Chinese character", "明", "", 20),
        ("two common names that nobody has both of", "wang 伟明 ann", "", 0),
        ("a common name, paid", "wang", "status: PAID", 20),
        ("a common name, cancelled", "wang", "status: CANCELLED", 0),
        ("a less common name, expired", "novak", "status: EXPIRED", 20),
        ("a common name in a sale", "smith", &of_a_sale, 20),
        ("a common name, long ago", "smith", &long_ago, 20),
        ("a common name, changed lately", "smith", &changed, 20),
        ("no match, paid", "nobody", "status: PAID", 0),
    ] {
        let query = format!(
            "query($search: String) {{ allOrders(search: $search, {filter}) {{
                nodes {{ number status customer {{ email }} total {{ amount }} }} }} }}"
        );
        let mut times = Vec::new();
        for _ in 0..TRIES {
            let began = Instant::now();
            let page = admin.call(&query, json!({ "search": search })).await;
            times.push(began.elapsed());
            assert_eq!(page["nodes"].list().len(), matches, "{case}");
        }
        let timings = Timings::from(times);
        println!("{case}: {timings}");
        if timings.p95() > BOUND {
            too_slow.push(case);
        }
    }
    assert!(too_slow.is_empty(), "the bound is {BOUND:?}: {too_slow:?}");
}
