//! The staff, who keep the overview and the sale's page open on the dashboard.

use std::cell::Cell;
use std::time::Duration;

use super::sale::Sale;
use crate::support::*;
use crate::timings::{self, Timings};

/// The page of a sale refreshes this often.
const REFRESH_EVERY: Duration = Duration::from_secs(1);

pub struct Staff {
    browser: Client,
    paths: [String; 2],
}

pub struct Refreshes {
    timings: Timings,
    failed: usize,
}

impl Staff {
    pub async fn sign_in(sale: &Sale<'_>) -> Self {
        let browser = sale.app.dashboard().await.0.with_header("rushcart-script", "1");
        Self { browser, paths: ["/admin".into(), format!("/admin/seckills/{}", sale.id)] }
    }

    pub async fn watch_until(&self, end: impl Future) -> Refreshes {
        let failed = Cell::new(0);
        let refresh = async || {
            for path in &self.paths {
                let page = self.browser.get(path).await;
                failed.update(|count| count + usize::from(page.status() != 200));
                page.bytes().await.unwrap();
            }
        };
        let timings = timings::meanwhile(end, REFRESH_EVERY, refresh).await;
        Refreshes { timings, failed: failed.get() }
    }
}

impl Refreshes {
    pub fn print(&self) {
        println!("refreshing two dashboard pages: {}; {} failed", self.timings, self.failed);
    }
}
