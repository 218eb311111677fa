//! The demo shop's products, and what its sales offer of them.

use rust_decimal::Decimal;

use crate::{
    common::{
        attribute::Attribute,
        error::Result,
        money::{Amount, Currency, PriceInput},
    },
    domain::{
        audit_log::Actor,
        catalog::{DetailsEdit, Patch, ProductEdit},
        seckill::ItemTerms,
        shop::Shop,
    },
};

struct Product {
    sku: &'static str,
    name: &'static str,
    /// Prices are in minor units, so that they suit any currency.
    price: Amount,
    stock: i32,
}

const PRODUCTS: [Product; 14] = [
    Product { sku: "BACKPACK", name: "Canvas backpack", price: Amount::new(6_900), stock: 80 },
    Product { sku: "BOTTLE", name: "Steel water bottle", price: Amount::new(2_400), stock: 300 },
    Product { sku: "CAMERA", name: "Instant camera", price: Amount::new(11_900), stock: 200 },
    Product { sku: "COFFEE", name: "Coffee beans, 500 g", price: Amount::new(1_450), stock: 500 },
    Product { sku: "GIFT", name: "Gift wrapping", price: Amount::new(400), stock: 0 },
    Product {
        sku: "HEADPHONES",
        name: "Wireless headphones",
        price: Amount::new(19_900),
        stock: 500,
    },
    Product { sku: "KETTLE", name: "Pour-over kettle", price: Amount::new(5_400), stock: 60 },
    Product { sku: "KEYBOARD", name: "Mechanical keyboard", price: Amount::new(12_900), stock: 40 },
    Product { sku: "LAMP", name: "Desk lamp", price: Amount::new(4_500), stock: 3 },
    Product { sku: "MUG", name: "Stoneware mug", price: Amount::new(1_200), stock: 400 },
    Product { sku: "NOTEBOOK", name: "Dotted notebook", price: Amount::new(850), stock: 1_000 },
    Product { sku: "POSTER", name: "Signed poster", price: Amount::new(3_500), stock: 100 },
    Product {
        sku: "TEA",
        name: "Longjing tea 龙井茶, 100 g",
        price: Amount::new(1_800),
        stock: 250,
    },
    Product {
        sku: "TURNTABLE",
        name: "Belt-drive turntable",
        price: Amount::new(24_900),
        stock: 0,
    },
];

pub struct OfferedItem {
    pub sku: &'static str,
    pub price: Amount,
    pub units: i32,
}

/// The items of one sale.
pub type Offer = &'static [OfferedItem];

pub const HEADPHONES: Offer =
    &[OfferedItem { sku: "HEADPHONES", price: Amount::new(4_900), units: 100 }];
pub const CAMERAS: Offer = &[OfferedItem { sku: "CAMERA", price: Amount::new(2_900), units: 20 }];
pub const SNEAKERS: Offer = &[
    OfferedItem { sku: "SNEAKER-39", price: Amount::new(8_900), units: 8 },
    OfferedItem { sku: "SNEAKER-40", price: Amount::new(8_900), units: 12 },
    OfferedItem { sku: "SNEAKER-41", price: Amount::new(8_900), units: 3 },
    OfferedItem { sku: "SNEAKER-42", price: Amount::new(8_900), units: 1 },
    OfferedItem { sku: "SNEAKER-43", price: Amount::new(8_900), units: 10 },
    OfferedItem { sku: "SNEAKER-44", price: Amount::new(8_900), units: 6 },
];
pub const JACKETS: Offer = &[
    OfferedItem { sku: "JACKET-S", price: Amount::new(12_000), units: 4 },
    OfferedItem { sku: "JACKET-M", price: Amount::new(12_000), units: 5 },
    OfferedItem { sku: "JACKET-L", price: Amount::new(12_000), units: 4 },
];

/// An article that comes in sizes. Each size is a product, with a SKU such as `HOODIE-M`.
struct ArticleInSizes {
    sku_prefix: &'static str,
    name: &'static str,
    usual_price: Amount,
    sizes: &'static [&'static str],
    sale_only: bool,
}

const ARTICLES_IN_SIZES: [ArticleInSizes; 3] = [
    ArticleInSizes {
        sku_prefix: "HOODIE",
        name: "Printed hoodie",
        usual_price: Amount::new(6_000),
        sizes: &["S", "M", "L"],
        sale_only: false,
    },
    ArticleInSizes {
        sku_prefix: "SNEAKER",
        name: "Court sneaker",
        usual_price: Amount::new(14_000),
        sizes: &["39", "40", "41", "42", "43", "44"],
        sale_only: true,
    },
    ArticleInSizes {
        sku_prefix: "JACKET",
        name: "Varsity jacket",
        usual_price: Amount::new(18_000),
        sizes: &["S", "M", "L"],
        sale_only: true,
    },
];
const STOCK_OF_EACH_SIZE: i32 = 50;

impl Product {
    fn edit(&self, currency: Currency) -> ProductEdit {
        let mut edit = ProductEdit {
            sku: self.sku.into(),
            name: self.name.into(),
            price: currency.decimal(self.price),
            other_prices: Patch::Set(other_prices(self.price, currency)),
            initial_stock: Some(self.stock),
            ..ProductEdit::default()
        };
        edit.details.image_url = Patch::Set(format!("/static/shop/pictures.svg#{}", self.sku));
        // Each of these shows one thing that a product can do.
        match self.sku {
            "BACKPACK" => edit.compare_at_price = Patch::Set(currency.decimal(Amount::new(8_900))),
            "GIFT" => edit.details.tracks_stock = Patch::Set(false),
            "KETTLE" => edit.other_prices = Patch::Clear,
            "POSTER" => edit.details.max_per_customer = Patch::Set(2),
            _ => {}
        }
        edit
    }
}

impl ArticleInSizes {
    fn edit(&self, size: &str, currency: Currency) -> ProductEdit {
        let Self { sku_prefix, name, usual_price, sale_only, .. } = *self;
        let article =
            Product { sku: sku_prefix, name, price: usual_price, stock: STOCK_OF_EACH_SIZE };
        let article = article.edit(currency);
        ProductEdit {
            sku: format!("{sku_prefix}-{size}"),
            name: format!("{name}, {size}"),
            sale_only: Some(sale_only),
            details: DetailsEdit {
                group: Patch::Set(sku_prefix.to_lowercase()),
                options: Patch::Set(vec![Attribute { key: "Size".into(), value: size.into() }]),
                ..article.details
            },
            ..article
        }
    }
}

/// Creates the products that the shop lacks, and leaves the others as they are.
pub async fn add_missing(shop: &Shop) -> Result<()> {
    let mut products = Vec::from(PRODUCTS.map(|product| product.edit(shop.currency)));
    for article in ARTICLES_IN_SIZES {
        products.extend(article.sizes.iter().map(|size| article.edit(size, shop.currency)));
    }
    let skus = Vec::from_iter(products.iter().map(|product| product.sku.clone()));
    let present = shop.catalog.stock_levels(&skus).await?;
    products.retain(|product| present.iter().all(|row| *row.sku != product.sku));
    if !products.is_empty() {
        shop.catalog.upsert(&Actor::at_command_line(), products).await?;
    }
    Ok(())
}

/// Returns the items for a new sale. A product that earlier sales have sold out is restocked first.
pub async fn stock_up(shop: &Shop, offer: Offer) -> Result<Vec<ItemTerms>> {
    let mut items = Vec::new();
    for &OfferedItem { sku, price, units } in offer {
        let product = shop.catalog.stock_level(sku).await?;
        if product.is_some_and(|product| product.available() < units) {
            shop.catalog.adjust_stock(&Actor::at_command_line(), sku, units, None).await?;
        }
        items.push(ItemTerms {
            sku: sku.into(),
            price: shop.currency.decimal(price),
            prices: other_prices(price, shop.currency),
            quantity: units,
        });
    }
    Ok(items)
}

/// Made-up prices in euros and yen for a price in the shop's own currency. The shop's own is left
/// out, if it is one of the two.
fn other_prices(price: Amount, default: Currency) -> Vec<PriceInput> {
    let units = Decimal::from(default.decimal(price).mantissa());
    let prices = [
        ("EUR", (units * Decimal::new(9, 3)).round()),
        ("JPY", (units * Decimal::new(15, 3)).round() * Decimal::ONE_HUNDRED),
    ];
    let others = prices.into_iter().filter(|(code, _)| *code != default.code);
    others.map(|(code, amount)| PriceInput { amount, currency_code: code.into() }).collect()
}
