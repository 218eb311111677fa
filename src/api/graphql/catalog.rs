//! Reading products, and the admin mutations that save and delete them.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::{
    context::{admin_with_key, shop},
    scalars::Decimal,
    shared::{Money, PayloadParts, UserError, catch_user_errors, connection, page_cost},
};
use crate::{
    common::error::Result,
    domain::catalog::{self, ProductEdit},
    infra::db::page::PageRequest,
};

pub struct Product(pub Arc<catalog::Product>);

/// Something that can be put in a cart.
#[Object]
impl Product {
    async fn id(&self) -> ID {
        (&self.0.sku).into()
    }

    async fn sku(&self) -> &str {
        &self.0.sku
    }

    async fn name(&self) -> &str {
        &self.0.name
    }

    async fn price(&self, ctx: &Context<'_>) -> Money {
        Money::new(ctx, self.0.price)
    }

    /// Units that can be ordered now. May be a second out of date; `checkout` checks the exact
    /// stock.
    async fn available(&self) -> i32 {
        self.0.available
    }

    /// Whether the product is sold only in seckills. If so, it cannot be put in a cart or checked
    /// out.
    async fn sale_only(&self) -> bool {
        self.0.sale_only
    }
}

connection!(ProductConnection, Product, catalog::Product);

#[derive(InputObject)]
struct ProductInput {
    /// Up to 64 characters.
    sku: String,
    name: String,
    price: Decimal,
    /// The starting stock of a new product. Ignored for an existing one, so that saving a product
    /// never undoes sales.
    initial_stock: Option<i32>,
    /// Whether shoppers can find and buy the product. When omitted, a new product is active and an
    /// existing one keeps its setting.
    active: Option<bool>,
    /// Whether the product is sold only in seckills, and so kept out of carts. When omitted, an
    /// existing product keeps its setting.
    sale_only: Option<bool>,
}

impl From<ProductInput> for ProductEdit {
    fn from(input: ProductInput) -> Self {
        let ProductInput { sku, name, price, initial_stock, active, sale_only } = input;
        Self { sku, name, price: price.0, initial_stock, active, sale_only }
    }
}

#[derive(SimpleObject)]
struct ProductsPayload {
    products: Vec<Product>,
    user_errors: Vec<UserError>,
}

#[derive(SimpleObject)]
struct ProductDeletePayload {
    user_errors: Vec<UserError>,
}

/// Resolves a nullable `product` field. The error is inside the `Option`, so that it nulls only
/// this field.
pub async fn product(ctx: &Context<'_>, sku: &str) -> Option<Result<Product>> {
    Some(shop(ctx).catalog.product(sku).await.transpose()?.map(Product))
}

#[derive(Default)]
pub struct CatalogQuery;

#[Object]
impl CatalogQuery {
    /// The active product with this SKU, or null if there is none. SKUs are exact text: 0042 is not
    /// 42.
    async fn product(&self, ctx: &Context<'_>, sku: String) -> Option<Result<Product>> {
        product(ctx, &sku).await
    }

    /// Lists active products, sorted by SKU. `search` keeps those whose name or SKU contains each
    /// of its words, ignoring case, accents, character width and apostrophes.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn products(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        search: Option<String>,
        #[graphql(desc = "Keeps those with one of these SKUs, of which there may be 1,000.")] skus: Option<Vec<String>>,
    ) -> Result<ProductConnection> {
        let request = PageRequest::new(first, after.as_deref())?;
        Ok(shop(ctx).catalog.page(request, search.as_deref(), skus.as_deref()).await?.into())
    }
}

#[derive(Default)]
pub struct CatalogMutation;

#[Object]
impl CatalogMutation {
    /// Admin only. Creates or changes up to 1,000 products, all or none.
    async fn products_upsert(
        &self,
        ctx: &Context<'_>,
        products: Vec<ProductInput>,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<ProductsPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        let edits = products.into_iter().map(ProductEdit::from).collect();
        let saved = shop(ctx).catalog.upsert(&admin, edits).await;
        let PayloadParts { value: rows, user_errors } = catch_user_errors(saved)?;
        let products = rows.iter().flatten().map(|row| Product(row.product().into())).collect();
        Ok(ProductsPayload { products, user_errors })
    }

    /// Admin only. Deletes a product. Carts keep its lines, with the problem PRODUCT_UNAVAILABLE,
    /// and unpaid orders keep their units.
    async fn product_delete(
        &self,
        ctx: &Context<'_>,
        sku: String,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<ProductDeletePayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        let deleted = shop(ctx).catalog.delete(&admin, &sku).await;
        let user_errors = catch_user_errors(deleted)?.user_errors;
        Ok(ProductDeletePayload { user_errors })
    }
}
