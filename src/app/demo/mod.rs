//! The demo shop of `rushcart dev`.
//!
//! Each start adds only what is missing, so an admin's edits survive. After any start, the shop has
//! a live seckill, an upcoming one, one with several sizes, and a draw that is due within minutes.

mod catalog;
mod draw;

use std::{net::Ipv4Addr, sync::Arc};

use chrono::TimeDelta;
use rust_decimal::Decimal;

use self::catalog::{CAMERAS, HEADPHONES, Offer, SNEAKERS};
use crate::{
    common::{
        clock,
        error::{Error, Result},
    },
    domain::{
        account::Customer,
        audit_log::Actor,
        discount::{CodeEdit, Existing, TermsEdit},
        seckill::{Participant, Sale, Terms},
        shop::Shop,
    },
};

struct DemoSale {
    name: Option<&'static str>,
    offer: Offer,
    starts_in: TimeDelta,
    /// One made-up shopper asks for each of these SKUs as soon as the sale is created, so that a
    /// visitor finds a waitlist.
    rushed_skus: &'static [&'static str],
}

const SALES: [DemoSale; 3] = [
    DemoSale {
        name: Some("Court sneaker"),
        offer: SNEAKERS,
        starts_in: TimeDelta::zero(),
        rushed_skus: &["SNEAKER-42"; 3],
    },
    DemoSale { name: None, offer: HEADPHONES, starts_in: TimeDelta::zero(), rushed_skus: &[] },
    DemoSale { name: None, offer: CAMERAS, starts_in: TimeDelta::minutes(30), rushed_skus: &[] },
];

const SALE_LENGTH: TimeDelta = TimeDelta::days(1);

/// Adds the products, code and sales that are missing, and starts the worker that keeps a draw coming.
pub async fn load(shop: &Arc<Shop>) -> Result<()> {
    catalog::add_missing(shop).await?;
    ignore_refusal(add_welcome_code(shop).await)?;
    let unclosed = shop.seckills.unclosed().await?;
    let now = clock::now();
    for demo in SALES {
        let is_still_usable = |sale: &Sale| {
            offers(sale, demo.offer)
                && !sale.has_ended(now)
                && sale.has_started(now) == demo.starts_in.is_zero()
                && sale.items.iter().any(|item| item.available() > 0)
        };
        if !unclosed.iter().any(is_still_usable) {
            ignore_refusal(add_sale(shop, &demo).await)?;
        }
    }
    draw::start(shop).await
}

async fn add_welcome_code(shop: &Shop) -> Result<()> {
    let terms = TermsEdit { percent: Some(Decimal::TEN), ..TermsEdit::default() };
    let welcome = vec![CodeEdit { code: "WELCOME10".into(), terms }];
    shop.discounts.save(&Actor::at_command_line(), welcome, Existing::Refuse).await.map(drop)
}

async fn add_sale(shop: &Shop, demo: &DemoSale) -> Result<()> {
    let items = catalog::stock_up(shop, demo.offer).await?;
    let starts_at = clock::now() + demo.starts_in;
    let terms = Terms {
        name: demo.name.map(Into::into),
        ..Terms::new(items, starts_at, starts_at + SALE_LENGTH)
    };
    let sale = shop.seckills.create(&Actor::at_command_line(), terms, None).await?;
    for (number, sku) in (0..).zip(demo.rushed_skus) {
        shop.seckills.join_waitlist(sale.id, participant(sku, &made_up_shopper(number))).await?;
    }
    Ok(())
}

fn offers(sale: &Sale, offer: Offer) -> bool {
    offer.iter().any(|item| *sale.first_item().sku == *item.sku)
}

/// Ignores a user error. Creating a sale fails with one if an admin has deactivated its product,
/// and the demo then goes without that sale. Creating the code does if it exists already.
fn ignore_refusal(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error @ Error::User(_)) => {
            tracing::debug!(%error, "a part of the demo was not created");
            Ok(())
        }
        outcome => outcome,
    }
}

/// Builds a fake customer. Nobody can sign in as one, so their orders are never paid.
fn made_up_shopper(number: i64) -> Customer {
    Customer::external("rushcart-demo".into(), format!("made-up-shopper-{}", number + 1), None)
}

fn participant<'a>(sku: &str, customer: &'a Customer) -> Participant<'a> {
    Participant {
        customer,
        address: Ipv4Addr::LOCALHOST.into(),
        sku: Some(sku.into()),
        pass: None,
        currency_code: None,
    }
}
