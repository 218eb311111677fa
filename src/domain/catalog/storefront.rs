//! The pages of products that a storefront lists. Shoppers get them from a cache.

use std::sync::Arc;

use super::{Audience, Catalog, Product, Shown, warehouse};
use crate::{
    common::error::{Error, Result},
    infra::{
        cache::Weigh,
        db::page::{Page, PageRequest},
    },
};

/// A page of a storefront's list. A product must meet each condition that is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProductQuery {
    pub page: PageRequest<String>,
    /// Words that the name or the SKU must all contain.
    pub search: Option<String>,
    pub skus: Option<Vec<String>>,
    pub group: Option<String>,
}

impl Weigh for ProductQuery {
    fn bytes(&self) -> usize {
        let texts = [&self.page.after, &self.search, &self.group].into_iter().flatten();
        texts.chain(self.skus.iter().flatten()).map(|text| size_of_val(text) + text.len()).sum()
    }
}

impl Weigh for Arc<Product> {
    fn bytes(&self) -> usize {
        let links = [&self.listing.image_url, &self.listing.url].into_iter().flatten();
        let options = self.listing.options.iter().flat_map(|option| [&option.key, &option.value]);
        let texts = links.chain(options).chain(&self.group).chain([&self.name]);
        size_of::<Product>() + texts.map(String::len).sum::<usize>()
    }
}

impl Catalog {
    /// Lists the active products that the audience may see, in SKU order.
    pub async fn page(
        &self,
        audience: Audience,
        query: ProductQuery,
    ) -> Result<Page<Arc<Product>>> {
        let load = async { Box::pin(self.load_page(audience, &query)).await };
        match audience {
            Audience::Public => self.pages.get(&query, load).await,
            Audience::Admin => load.await,
        }
    }

    async fn load_page(
        &self,
        audience: Audience,
        query: &ProductQuery,
    ) -> Result<Page<Arc<Product>>> {
        let ProductQuery { page, search, skus, group } = query;
        if group.as_ref().is_some_and(|group| group.contains('\0')) {
            return Err(Error::BadRequest("group must not contain a NUL character.".into()));
        }
        let among = skus.as_deref().map(warehouse::skus_to_look_up).transpose()?;
        let shown = Shown::Active { audience, among, group: group.clone() };
        let rows = self.rows(page.clone(), search.as_deref(), shown).await?;
        let products = rows.items.iter().map(|row| Arc::new(row.product())).collect();
        Ok(rows.with_items(products))
    }
}
