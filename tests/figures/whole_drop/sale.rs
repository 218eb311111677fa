//! The drop's sale, and the ways to it through the load balancer.

use std::time::Duration;

use tokio::time::sleep;

use crate::cases::sku;
use crate::size::scaled;
use crate::support::*;
use crate::tab::balanced;

pub const SIZES: usize = 12;
const UNITS_OF_A_SIZE: usize = 60;
pub const PAYMENT_WINDOW: Duration = Duration::from_secs(15);

pub struct Sale<'a> {
    pub app: &'a TestApp,
    /// The instance that will be killed. That of `app` survives.
    pub doomed: &'a Instance,
    pub id: String,
    /// The shop's own server, with its API key.
    pub server: Client,
}

/// What it took to get an answer.
pub struct Answered {
    pub field: Value,
    pub refusals: usize,
}

impl<'a> Sale<'a> {
    pub async fn create(app: &'a TestApp, doomed: &'a Instance) -> Self {
        let server = app.admin().await;
        let item =
            |size| json!({ "sku": sku(size), "price": "10", "quantity": scaled(UNITS_OF_A_SIZE) });
        let terms = json!({
            "items": Vec::from_iter((0..SIZES).map(item)),
            "paymentWindowSeconds": PAYMENT_WINDOW.as_secs(),
        });
        let id = server.seckill_create(terms).await.accepted()["seckill"].id().to_owned();
        Self { app, doomed, id, server }
    }

    pub async fn end(&self) {
        let end = "mutation($id: ID!) { seckillEnd(id: $id) { userErrors { code } } }";
        self.call(&self.server, end, json!({ "id": self.id })).await.field.accepted();
    }

    pub fn instances(&self) -> [&Instance; 2] {
        [&self.app.instance, self.doomed]
    }

    /// Runs an operation as a careful client does, who waits as long as each refusal asks.
    pub async fn call(&self, caller: &Client, document: &str, variables: Value) -> Answered {
        let mut refusals = 0;
        let until_answered = async {
            loop {
                for instance in balanced(&self.instances()) {
                    let sent = caller.on(instance).try_send(document, variables.clone()).await;
                    let Ok(response) = sent else { continue };
                    if response.error_code() != Some("UNAVAILABLE") {
                        return response.field();
                    }
                    refusals += 1;
                    let seconds =
                        response.body["errors"][0]["extensions"]["retryAfterSeconds"].int();
                    sleep(Duration::from_secs(seconds as u64)).await;
                }
            }
        };
        let field = in_time("an answer", until_answered).await;
        Answered { field, refusals }
    }
}
