//! Warming the product cache, evicting from it, and rebuilding its Bloom filter.

use axum::response::Response;

use crate::api::admin::prelude::*;

const CACHE_PAGE: &str = "/admin/cache";

pub async fn warm_up(request: AdminRequest) -> Response {
    let act = async {
        let products = request.app.catalog.warm_up_now(&request.actor()).await?.of("product");
        let done = format!("Loaded {products} into the cache.");
        request.report(ActionReport::done(done), request.back()).await
    };
    request.run_action(act).await
}

pub async fn rebuild_filter(request: AdminRequest) -> Response {
    let act = async {
        request.app.catalog.rebuild_filter(&request.actor()).await?;
        request.report(ActionReport::done("Rebuilt the Bloom filter."), request.back()).await
    };
    request.run_action(act).await
}

pub async fn evict(request: AdminRequest) -> Reply {
    let back = request.back_or(CACHE_PAGE);
    let dialog = Dialog::new(&request, "Evict a product", "Evict", back)
        .about(
            "Its next reader loads it from Postgres. \
             This is needed only after a change made in the database by hand.",
        )
        .field(Field::text("sku", "SKU"));
    let act = async {
        let sku = request.input.text("sku");
        request.app.catalog.evict(&request.actor(), sku).await?;
        let report = ActionReport::done(format!("Evicted {sku}."))
            .if_unchanged(format!("{sku} was not in the cache"));
        request.report(report, back).await
    };
    dialog.answer(act).await
}
