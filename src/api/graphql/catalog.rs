//! Reading products, and the admin mutations that save and delete them.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object, SimpleObject};

use super::{
    cache_reads::{CacheRead, CacheReads},
    context::{admin_with_key, caller, shop},
    scalars::{DateTime, Decimal},
    shared::{
        Attribute, Money, MoneyInput, PayloadParts, UserError, catch_user_errors, connection,
        page_cost,
    },
};
use crate::{
    common::{
        error::{Error, Result},
        money::Currency,
    },
    domain::catalog::{self, DetailsEdit, Patch, ProductEdit, ProductQuery},
    infra::{cache::CacheName, db::page::PageRequest},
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

    /// The price in the shop's default currency.
    async fn price(&self) -> Money {
        self.0.price.of(self.0.currency).into()
    }

    /// The price in each currency that the product is sold in, the default currency's first.
    async fn prices(&self) -> Vec<Money> {
        let default = self.0.price.of(self.0.currency);
        std::iter::once(default).chain(self.0.other_prices.iter()).map(Into::into).collect()
    }

    /// The price in this ISO 4217 currency, or null if the product is not sold in it.
    async fn price_in(&self, currency_code: String) -> Option<Result<Money>> {
        match Currency::parse("currencyCode", &currency_code) {
            Ok(currency) => Some(Ok(self.0.price_in(currency)?.into())),
            Err(fault) => Some(Err(Error::BadRequest(format!("currencyCode: {}", fault.message)))),
        }
    }

    /// A higher price to show struck through, in the default currency.
    async fn compare_at_price(&self) -> Option<Money> {
        Some(self.0.listing.compare_at_price?.of(self.0.currency).into())
    }

    /// The product's picture: an http or https address, or a path.
    async fn image_url(&self) -> Option<&str> {
        self.0.listing.image_url.as_deref()
    }

    /// The product's page in the storefront: an http or https address, or a path.
    async fn url(&self) -> Option<&str> {
        self.0.listing.url.as_deref()
    }

    /// Shared by the sizes and colours of one article. `products(group:)` lists them.
    async fn group(&self) -> Option<&str> {
        self.0.group.as_deref()
    }

    /// What tells the product from the others of its group, such as its size.
    async fn options(&self) -> Vec<Attribute> {
        Attribute::list(&self.0.listing.options)
    }

    /// When shoppers can first see the product. Until then, only admins can.
    async fn visible_from(&self) -> Option<DateTime> {
        self.0.visible_from.map(Into::into)
    }

    /// False for a product that is never out of stock, such as a fee or a download.
    async fn tracks_stock(&self) -> bool {
        self.0.tracks_stock
    }

    /// The most units that one customer may order of the product and the rest of its group.
    async fn max_per_customer(&self) -> Option<i32> {
        self.0.max_per_customer
    }

    /// Orders from this time on count towards `maxPerCustomer`.
    async fn limit_from(&self) -> Option<DateTime> {
        self.0.limit_from.map(Into::into)
    }

    /// Units that can be ordered now. May be a second out of date; `checkout` checks the exact
    /// stock. 1,000,000,000 if `tracksStock` is false.
    async fn available(&self) -> i32 {
        self.0.available
    }

    /// Whether the product is sold only in seckills. If so, it cannot be put in a cart or checked
    /// out.
    async fn sale_only(&self) -> bool {
        self.0.sale_only
    }
}

connection!(ProductConnection, Product, Arc<catalog::Product>);

/// A product to create or change. An optional field that is left out stays as it is, and null
/// clears one, apart from `active` and `saleOnly`.
#[derive(InputObject)]
struct ProductInput {
    /// Up to 64 characters.
    sku: String,
    name: String,
    /// The price in the shop's default currency.
    price: Decimal,
    /// The prices in up to 30 other currencies. Replaces the whole list.
    prices: MaybeUndefined<Vec<MoneyInput>>,
    /// A higher price to show struck through, in the default currency.
    compare_at_price: MaybeUndefined<Decimal>,
    /// The starting stock of a new product. Ignored for an existing one, so that saving a product
    /// never undoes sales.
    initial_stock: Option<i32>,
    /// Whether shoppers can find and buy the product. When omitted, a new product is active and an
    /// existing one keeps its setting.
    active: Option<bool>,
    /// Whether the product is sold only in seckills, and so kept out of carts. When omitted, an
    /// existing product keeps its setting.
    sale_only: Option<bool>,
    /// An http or https address, or a path that starts with a slash. Up to 2,048 characters.
    image_url: MaybeUndefined<String>,
    /// The product's page in the storefront, in the same form as `imageUrl`.
    url: MaybeUndefined<String>,
    /// Shared by the sizes and colours of one article. Up to 255 characters.
    group: MaybeUndefined<String>,
    /// Up to 10, with keys of 64 and values of 500 characters. Replaces the whole list.
    options: MaybeUndefined<Vec<Attribute>>,
    /// Until then, the product exists only for admins. It cannot be later than the `visibleFrom`
    /// of a seckill that sells the product.
    visible_from: MaybeUndefined<DateTime>,
    /// False for a product that is never out of stock, and so cannot be in a seckill. True by
    /// default.
    tracks_stock: MaybeUndefined<bool>,
    /// The most units that one customer may order of the product and the rest of its group.
    max_per_customer: MaybeUndefined<i32>,
    /// Orders from then on count towards `maxPerCustomer`. By default, when the product got a
    /// limit.
    limit_from: MaybeUndefined<DateTime>,
}

impl From<ProductInput> for ProductEdit {
    fn from(input: ProductInput) -> Self {
        Self {
            sku: input.sku,
            name: input.name,
            price: input.price.0,
            other_prices: patch(input.prices).map(convert_each),
            compare_at_price: patch(input.compare_at_price).map(|price| price.0),
            initial_stock: input.initial_stock,
            active: input.active,
            sale_only: input.sale_only,
            details: DetailsEdit {
                image_url: patch(input.image_url),
                url: patch(input.url),
                group: patch(input.group),
                options: patch(input.options).map(convert_each),
                visible_from: patch(input.visible_from).map(|time| time.0),
                tracks_stock: patch(input.tracks_stock),
                max_per_customer: patch(input.max_per_customer),
                limit_from: patch(input.limit_from).map(|time| time.0),
            },
        }
    }
}

fn patch<T>(field: MaybeUndefined<T>) -> Patch<T> {
    match field {
        MaybeUndefined::Undefined => Patch::Keep,
        MaybeUndefined::Null => Patch::Clear,
        MaybeUndefined::Value(value) => Patch::Set(value),
    }
}

fn convert_each<Input: Into<T>, T>(inputs: Vec<Input>) -> Vec<T> {
    inputs.into_iter().map(Into::into).collect()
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
    CacheReads::note(ctx, || CacheRead::Product { sku: sku.to_owned() });
    Some(shop(ctx).catalog.product(caller(ctx).audience(), sku).await.transpose()?.map(Product))
}

#[derive(Default)]
pub struct CatalogQuery;

#[Object]
impl CatalogQuery {
    /// The active product with this SKU, or null if there is none. SKUs are exact text: 0042 is not
    /// 42. Only admins get a product before its `visibleFrom`.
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
        #[graphql(desc = "Keeps those of exactly this group.")] group: Option<String>,
    ) -> Result<ProductConnection> {
        let page = PageRequest::new(first, after.as_deref())?;
        CacheReads::note(ctx, || CacheRead::Of(CacheName::ProductList));
        let query = ProductQuery { page, search, skus, group };
        Ok(shop(ctx).catalog.page(caller(ctx).audience(), query).await?.into())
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
        let saved = Box::pin(shop(ctx).catalog.upsert(&admin, edits)).await;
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
