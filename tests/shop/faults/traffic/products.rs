//! The products that the traffic buys. Each costs 1 in every currency.

use crate::drops::size;
use crate::faults::record::Currency;
use crate::support::*;

#[derive(Clone, Copy)]
pub struct Product {
    pub sku: &'static str,
    pub initial_stock: i64,
}

const PLENTY: i64 = 100_000;

pub const MUG: Product = Product { sku: "MUG", initial_stock: PLENTY };

/// Shoppers put these in their carts. One is scarce, so that some adds and checkouts are refused.
pub const FOR_CARTS: [Product; 3] = [
    MUG,
    Product { sku: "TEA", initial_stock: PLENTY },
    Product { sku: "RARE", initial_stock: 25 },
];

/// These are the items of the first-come sale.
pub const ON_SALE: [Product; 2] = [
    Product { sku: "CONSOLE-BLACK", initial_stock: PLENTY },
    Product { sku: "CONSOLE-WHITE", initial_stock: PLENTY },
];

/// Each draw has this many units of each size of a shoe.
pub const UNITS_IN_A_DRAW: [i64; 2] = [2, 1];

/// Guests buy this product, and the warehouse sends accurate counts of it.
pub const COUNTED: Product = Product { sku: "COUNTED", initial_stock: 10_000 };

/// The warehouse keeps finding fewer units of this product than an order holds.
pub const COUNTED_SHORT: Product = Product { sku: "MISLAID", initial_stock: 1 };

/// Customers buy this product before they ask to be erased.
pub const BOUGHT_BEFORE_ERASURE: Product = Product { sku: "FAREWELL", initial_stock: PLENTY };

/// Guests buy this product before accounts claim their orders.
pub const CLAIMED: Product = Product { sku: "CLAIMED", initial_stock: PLENTY };

/// Packers ship this product while support refunds it.
pub const SHIPPED: Product = Product { sku: "SHIPPED", initial_stock: PLENTY };

/// Bargain hunters buy this product with a code.
pub const DISCOUNTED: Product = Product { sku: "DISCOUNTED", initial_stock: PLENTY };

/// The only unit of this product is sold at once, so that its sale's waitlist never moves.
pub const WAITED_FOR: Product = Product { sku: "WAITED-FOR", initial_stock: 1 };

pub async fn create_all(admin: &Client) {
    let others =
        [COUNTED, COUNTED_SHORT, BOUGHT_BEFORE_ERASURE, CLAIMED, SHIPPED, DISCOUNTED, WAITED_FOR];
    for product in FOR_CARTS.into_iter().chain(ON_SALE).chain(others) {
        admin.create_product(product.sku, "1", product.initial_stock).await;
    }
    let priced = |Product { sku, .. }| json!({ "sku": sku, "name": sku, "price": "1", "prices": Currency::other_prices() });
    admin.products_upsert(FOR_CARTS.map(priced).into()).await.accepted();
    for item in 0..UNITS_IN_A_DRAW.len() {
        admin.create_product(&size(item), "1", PLENTY).await;
    }
}
