//! The list of products. It is read from Postgres and not from the cache, so its stock is exact.

use crate::{
    api::admin::{
        cookies::{Notice, Tone},
        prelude::*,
    },
    domain::catalog::{ProductRow, Shown, options},
};

const OTHER_PRICES_SHOWN: usize = 3;

#[derive(Template)]
#[template(path = "admin/products.html")]
struct ProductsPage<'a> {
    request: &'a AdminRequest,
    products: Page<ProductRow>,
    /// Whether the list has only the products with a shortfall.
    only_short: bool,
}

impl ProductsPage<'_> {
    fn options_of(product: &ProductRow) -> String {
        options::to_text(&product.listing.options)
    }

    fn compare_at_price(&self, product: &ProductRow) -> Option<String> {
        Some(self.request.money(product.listing.compare_at_price?.of(product.currency)))
    }

    /// The first few prices in other currencies. The product's form has them all.
    fn other_prices(&self, product: &ProductRow) -> Vec<String> {
        let mut prices = product.other_prices.iter().map(|price| self.request.money(price));
        let mut shown = Vec::from_iter(prices.by_ref().take(OTHER_PRICES_SHOWN));
        match prices.count() {
            0 => {}
            more => shown.push(format!("and {more} more")),
        }
        shown
    }

    fn hidden_until(&self, product: &ProductRow) -> Option<String> {
        product.visible_from.filter(|_| product.is_hidden()).map(|time| self.request.time(&time))
    }
}

pub async fn list(request: AdminRequest) -> Reply {
    let page = request.page("after")?;
    let search = request.input.filled("q");
    let only_short = request.input.filled("short").is_some();
    let shown = if only_short { Shown::WithShortfall } else { Shown::InactiveToo };
    let products = match request.app.catalog.rows(page, search, shown).await {
        // A search that is too long leads back to the list, which says so.
        Err(Error::BadRequest(why)) if search.is_some() => {
            let list = request.url_with("q", "");
            return Ok(request.redirect_with(Notice::new(Tone::Bad, &why), &list));
        }
        products => products?,
    };
    request.show(ProductsPage { request: &request, products, only_short })
}
