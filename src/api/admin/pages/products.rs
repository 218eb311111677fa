//! The list of products. It is read from Postgres and not from the cache, so its stock is exact.

use crate::{
    api::admin::{
        cookies::{Notice, Tone},
        prelude::*,
    },
    domain::catalog::{ProductRow, Shown},
};

#[derive(Template)]
#[template(path = "admin/products.html")]
struct ProductsPage<'a> {
    request: &'a AdminRequest,
    products: Page<ProductRow>,
    /// Whether the list has only the products with a shortfall.
    only_short: bool,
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
            return Ok(Notice::new(Tone::Bad, &why).redirect(&list, &request.app.config));
        }
        products => products?,
    };
    request.show(ProductsPage { request: &request, products, only_short })
}
