//! A recorded shop that runs on the current binary, and the people who knew it before.

use std::ops::Deref;

use super::fixture::{Fixture, Manifest};
use crate::support::*;

pub struct Upgraded {
    // The instance is declared first, so that it is dropped before the shop's data is deleted.
    pub instance: Instance,
    pub fixture: Fixture,
    manifest: Manifest,
    shop: Shop,
}

impl Upgraded {
    pub async fn from_release(release: &'static str) -> Self {
        let fixture = Fixture::of(release);
        let shop = fixture.restore_all().await;
        Self::start(fixture, shop, &[]).await
    }

    /// Upgrades as an operator does, and starts an instance with these further settings.
    pub async fn start(fixture: Fixture, shop: Shop, settings: &[(&str, &str)]) -> Self {
        shop.run(&["migrate"]).await.success();
        let instance = shop.start_instance_with(settings).await;
        Self { instance, manifest: fixture.manifest(), fixture, shop }
    }

    pub fn id(&self, name: &str) -> &str {
        &self.manifest.ids[name]
    }

    pub fn new_guest(&self) -> Client {
        Client::at(self.instance.address())
    }

    pub fn new_customer(&self) -> Client {
        let in_an_hour = chrono::Utc::now().timestamp() + 3600;
        self.new_guest().with_bearer(&jwt(&json!({ "sub": unique("customer"), "exp": in_an_hour })))
    }

    /// Returns a recorded caller, with the tokens that the release gave them.
    pub fn caller(&self, name: &str) -> Client {
        let tokens = &self.manifest.callers[name];
        let mut client = self.new_guest();
        if let Some(token) = &tokens.bearer {
            client = client.with_bearer(token);
        }
        if let Some(token) = &tokens.guest_token {
            client = client.with_guest_token(token);
        }
        client
    }

    /// Returns the admin who signed in to the release's dashboard.
    pub fn dashboard(&self) -> Dashboard {
        let browser = self.new_guest().with_header("sec-fetch-site", "same-origin");
        Dashboard(browser.with_header("cookie", &self.manifest.dashboard_cookie))
    }

    pub async fn ticket(&self, caller: &Client, sale: &str) -> Value {
        let selection = format!("myTicket {{ {TICKET} }}");
        caller.by_id("seckill", self.id(sale), &selection).await["myTicket"].take()
    }

    /// Waits until the caller has an unpaid order from this sale, and returns its id.
    pub async fn order_won(&self, caller: &Client, sale: &str) -> String {
        let status = async || self.ticket(caller, sale).await["order"]["status"].take();
        eventually_eq(status, "PENDING_PAYMENT").await;
        self.ticket(caller, sale).await["order"].id().to_owned()
    }

    /// Waits until nothing is left in the outbox, a stream or a queue.
    pub async fn until_work_is_done(&self) {
        // Events wait for a webhook that only some tests have, and dead letters for a person.
        let is_work = |line: &&str| {
            line.starts_with("rushcart_queue_depth{")
                && !line.contains("webhook")
                && !line.contains("set-aside")
        };
        let backlogs = async || {
            let metrics = self.caller("admin").get("/metrics").await.text().await.unwrap();
            let mut depths = Vec::from_iter(metrics.lines().filter(is_work));
            assert!(!depths.is_empty(), "{metrics}");
            depths.retain(|line| !line.ends_with(" 0.0"));
            depths.join("\n")
        };
        eventually_eq(backlogs, "").await;
    }

    pub async fn assert_audit_is_clean(&self) {
        let output = self.run(&["audit", "--patience", "60s"]).await;
        assert_eq!(output.stdout, "The audit is clean.\n", "{}", output.stderr);
    }
}

impl Deref for Upgraded {
    type Target = Shop;

    fn deref(&self) -> &Shop {
        &self.shop
    }
}
