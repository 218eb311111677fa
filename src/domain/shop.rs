//! The shop as a whole: every feature, built on the infrastructure and on each other.

use std::{ops::Deref, sync::Arc, time::Duration};

use anyhow::bail;
use secrecy::SecretString;
use url::Url;

use super::{
    account::{self, Accounts},
    cart::{Carts, idle::IdleCarts},
    catalog::Catalog,
    discount::Discounts,
    event::Events,
    merge::{self, Merges},
    order::{self, GuestCheckout, Orders, UnpaidCaps},
    payment::Payments,
    privacy::Privacy,
    seckill::{Ledger, Passes, Seckills},
};
use crate::{
    common::{money::Currency, webhook_signature::StandardSecret},
    infra::{
        Infra,
        db::{Db, prelude::*, schema::shop},
        queue::Outbox,
    },
};

pub struct Config {
    pub currency: Currency,
    pub accounts: account::Config,
    pub guest_cart_ttl: Duration,
    /// The Redis memory that guest carts may use. With `None`, it is derived from Redis's memory
    /// size.
    pub guest_budget_bytes: Option<u64>,
    /// `cart.abandoned` is sent only if this is set.
    pub cart_abandoned_after: Option<Duration>,
    pub merges: merge::Config,
    pub orders: order::Config,
    /// This is `None` unless the shop offers guest checkout.
    pub guest_caps: Option<UnpaidCaps>,
    /// Events are posted to this URL, and signed with this secret.
    pub event_webhook: Option<(Url, StandardSecret)>,
    pub pass_secret: Option<SecretString>,
}

pub struct Shop {
    pub currency: Currency,
    pub infra: Arc<Infra>,
    pub accounts: Arc<Accounts>,
    pub catalog: Arc<Catalog>,
    pub discounts: Arc<Discounts>,
    pub carts: Arc<Carts>,
    pub idle_carts: Arc<IdleCarts>,
    pub merges: Arc<Merges>,
    pub orders: Arc<Orders>,
    pub guest_checkout: Arc<GuestCheckout>,
    pub events: Arc<Events>,
    pub payments: Payments,
    pub seckills: Arc<Seckills>,
    pub privacy: Arc<Privacy>,
}

impl Shop {
    pub fn new(infra: Arc<Infra>, config: Config) -> anyhow::Result<Arc<Self>> {
        let catalog = Catalog::new(&infra, config.currency);
        let discounts = Discounts::new(&infra);
        let carts = Carts::new(
            &infra,
            &catalog,
            &discounts,
            config.guest_cart_ttl,
            config.guest_budget_bytes,
        );
        let events = Events::new(&infra, config.event_webhook)?;
        let ledger = Box::new(Ledger(infra.hub.clone()));
        let orders = Orders::new(
            &infra,
            &catalog,
            &discounts,
            &carts.customers,
            &events,
            ledger,
            &config.orders,
        );
        let accounts = Arc::new(Accounts::new(&infra, config.accounts)?);
        let merges = Merges::new(&infra, &carts, config.merges);
        let passes = Passes::new(config.pass_secret)?;
        let seckills = Seckills::new(&infra, &catalog, &orders, &events, passes);
        let privacy = Arc::new(Privacy {
            infra: infra.clone(),
            accounts: accounts.clone(),
            carts: carts.clone(),
            events: events.clone(),
            merges: merges.clone(),
            orders: orders.clone(),
            seckills: seckills.clone(),
        });
        Ok(Arc::new(Self {
            currency: config.currency,
            guest_checkout: GuestCheckout::new(&orders, &carts, config.guest_caps),
            idle_carts: IdleCarts::new(&infra, &carts, &events, config.cart_abandoned_after),
            payments: Payments::new(&infra.db),
            accounts,
            merges,
            seckills,
            privacy,
            infra,
            catalog,
            discounts,
            carts,
            orders,
            events,
        }))
    }

    /// Starts the workers that every instance that serves requests needs, such as the outbox relay.
    pub fn start_request_workers(&self) {
        // Redis may have missed updates before this instance started, so do not trust the cache
        // entries that were written before now.
        self.redis.distrust_cache();
        self.tasks.supervise("outbox relay", &self.outbox, Outbox::relay);
        self.catalog.start_cache_workers();
        self.carts.start_request_workers();
    }

    /// Starts the workers that serve the whole shop, which any instance may run.
    pub fn start_shared_workers(&self) {
        self.catalog.start_workers();
        self.carts.start_workers();
        self.idle_carts.start_workers();
        self.merges.start_workers();
        self.orders.start_workers();
        self.guest_checkout.start_workers();
        self.events.start_workers();
        self.seckills.start_workers();
        self.privacy.start_workers();
    }
}

impl Deref for Shop {
    type Target = Infra;

    fn deref(&self) -> &Infra {
        &self.infra
    }
}

/// Stores the shop's currency permanently, and fails if another is stored already. Amounts are
/// stored without a currency, so this must run before any amount is written.
pub async fn lock_in_currency(db: &Db, currency: Currency) -> anyhow::Result<()> {
    diesel::insert_into(shop::table)
        .values(shop::currency_code.eq(currency.code))
        .on_conflict_do_nothing()
        .execute(&mut db.conn().await?)
        .await?;
    check_currency(db, currency).await
}

/// Fails if the database is that of a shop with another currency.
pub async fn check_currency(db: &Db, currency: Currency) -> anyhow::Result<()> {
    match stored_currency(db).await? {
        Some(stored) if stored != currency => {
            bail!(
                "RUSHCART_CURRENCY: this shop's currency is {stored}, and cannot become {currency}"
            )
        }
        _ => Ok(()),
    }
}

/// The shop's currency, or `None` if it has never served or imported.
pub async fn stored_currency(db: &Db) -> anyhow::Result<Option<Currency>> {
    let stored = shop::table.select(shop::currency_code).get_result(&mut db.conn().await?).await;
    Ok(stored.optional()?)
}
