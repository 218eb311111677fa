//! How long it takes to migrate a million orders, as each release stored them.

use std::time::Duration;

use crate::books;
use crate::release::{self, RELEASE_0_1, RELEASE_0_2};

const BOUND: Duration = Duration::from_secs(30);

pub async fn a_million_orders_of_each_release() {
    for release in [RELEASE_0_2, RELEASE_0_1] {
        let app = release.stopped_shop().await;
        books::fill(&app).await;
        books::run_unchecked(&app, include_str!("upgrade.sql")).await;

        let took = release::upgrade(&app).await;

        println!("a million orders of {}: migrated in {took:.1?}", release.name);
        assert!(took <= BOUND, "the bound is {BOUND:?}");
    }
}
