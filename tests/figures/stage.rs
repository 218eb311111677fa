//! The shop in which the table's cases are played.

use std::rc::Rc;

use crate::deployment::Deployment;
use crate::request::{Connection, STRIPE_SECRET};
use crate::table::{self, Case};
use crate::visit::{Staff, Values, Visit};

/// These switch on what some cases need, and change nothing for the others.
const FEATURES: &[(&str, &str)] = &[
    ("RUSHCART_GUEST_CHECKOUT", "true"),
    ("RUSHCART_SANDBOX_PAYMENTS", "true"),
    ("RUSHCART_GRAPHIQL", "true"),
    ("RUSHCART_STRIPE_WEBHOOK_SECRET", STRIPE_SECRET),
];

pub struct Stage {
    pub shop: Deployment,
    pub api_key: String,
    pub staff: Rc<Staff>,
    pub postgres: tokio_postgres::Client,
    /// The values that every visit has.
    pub shared: Values,
    /// How many products and orders the shop's history has.
    pub size: usize,
}

impl Stage {
    pub async fn set_up() -> Self {
        let shop = Deployment::with(FEATURES).await;
        let admin = shop.app.admin().await;
        // The products that are read keep their stock, since orders and sales take from these.
        let mut shared = Values::new();
        for (name, sku) in [("hotSku", "HOT"), ("saleSku", "ON-SALE")] {
            admin.create_product(sku, "10", 1_000_000).await;
            shared.insert(name.into(), sku.into());
        }
        let mut stage = Self {
            api_key: shop.app.api_key().await.into(),
            staff: Rc::new(Staff::of(shop.app.dashboard().await).await),
            postgres: shop.app.postgres().await,
            shop,
            shared,
            size: 0,
        };
        stage.add(table::scenery_of_a_crowd()).await;
        stage
    }

    /// Plays a case, and shares the values that it keeps.
    pub async fn add(&mut self, scenery: Case) {
        let mut visit = Visit::new(self, &scenery);
        visit.play(&scenery.steps, &mut Connection::open(&self.shop.app).await).await.unwrap();
        let kept = scenery.steps.iter().flat_map(|step| &step.kept);
        let kept = Vec::from_iter(kept.map(|kept| (kept.name.into(), visit.value(kept.name))));
        self.shared.extend(kept);
    }
}
