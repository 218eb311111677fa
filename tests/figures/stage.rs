//! The shop in which the table's cases are played.

use crate::cases::{PRODUCTS, sku};
use crate::deployment::Deployment;
use crate::import;
use crate::request::Connection;
use crate::support::*;
use crate::table;
use crate::visit::{Values, Visit};

/// These switch on what some cases need, and change nothing for the others.
const FEATURES: &[(&str, &str)] = &[("RUSHCART_GUEST_CHECKOUT", "true")];

pub struct Stage {
    pub shop: Deployment,
    pub api_key: String,
    /// The values that every visit has.
    pub shared: Values,
}

impl Stage {
    pub async fn set_up() -> Self {
        let shop = Deployment::with(FEATURES).await;
        let api_key = shop.app.api_key().await.to_owned();
        // The products that are read keep their stock, since orders and sales take from others.
        let admin = shop.app.admin().await;
        for sku in ["HOT", "ON-SALE"] {
            admin.create_product(sku, "10", 1_000_000).await;
        }
        let shared = Values::from([
            ("hotSku", "HOT".into()),
            ("saleSku", "ON-SALE".into()),
            ("pastAt", seconds_from_now(-1)),
            ("tomorrowAt", seconds_from_now(86_400)),
        ]);
        let mut stage = Self { shop, api_key, shared };

        let scenery = table::scenery();
        let mut visit = Visit::new(&stage, &scenery);
        visit.play(&scenery.steps, &mut Connection::open(&stage.shop.app).await).await.unwrap();
        let kept = scenery.steps.iter().flat_map(|step| &step.kept);
        let kept = Vec::from_iter(kept.map(|kept| (kept.name, visit.value(kept.name).to_owned())));
        stage.shared.extend(kept);
        stage
    }

    /// Adds products with names to search for.
    pub async fn import_catalog(&self, rows: usize) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, import::catalog(rows, "10")).unwrap();
        self.shop.app.run(&["import", file.path().to_str().unwrap()]).await.success();
    }

    pub fn popular_sku(&self) -> String {
        sku(rand::random_range(0..PRODUCTS))
    }
}
