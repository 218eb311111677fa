//! The demo shop's page, which only `rushcart dev` serves. Its scripts are in `static/shop/`.

use axum::{
    Router,
    response::{Html, Redirect},
    routing::get,
};

use super::layers;

const PAGE: &str = include_str!("../../../templates/shop.html");

pub fn demo_shop() -> Router {
    let page = Router::new().route("/shop", get(Html(PAGE)));
    layers::with_common_layers(page.route("/", get(Redirect::temporary("/shop"))))
}
