//! Creating a sale and changing its terms.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{
    check::{check_unended, unavailable},
    commit::EffectOnBuyers,
    draw_terms::{check_payment_window_kept, check_round},
    log::{log_creation, log_update},
    term::Term,
    terms::Terms,
};
use crate::{
    common::{
        error::{Message, Result, UserError, UserErrorCode, UserErrors},
        ids::{SaleId, new_id},
        time::in_utc,
    },
    domain::{
        audit_log::{Actor, Diff},
        catalog::stock::{self, Move, Moves},
        seckill::{
            Seckills,
            in_postgres::{sales, zones},
            sale::{Item, Sale, SaleRow, not_found},
        },
    },
    infra::db::{
        self, Tx,
        idempotency::{self, IdempotencyKey},
    },
};

/// A change to the units that a sale sets aside from its products.
pub struct Reservation<'a> {
    pub give_back: &'a [Item],
    pub take: &'a [Item],
}

impl Seckills {
    /// Reserves the units of each item, and loads the sale into Redis.
    pub async fn create(
        &self,
        actor: &Actor,
        terms: Terms,
        idempotency_key: Option<&str>,
    ) -> Result<Arc<Sale>> {
        let key = idempotency_key
            .map(|key| {
                IdempotencyKey::new("idempotencyKey", key, [&actor.name, "seckillCreate"], &terms)
            })
            .transpose()?;

        let id = new_id();
        let mut tx = self.infra.db.begin_edit().await?;
        if let Some(key) = key {
            key.lock(&mut tx).await?;
            if let Some(first_use) = key.first_use(&tx).await? {
                let first_id = first_use.seckill_id.ok_or_else(not_found)?;
                return Ok(Arc::new(sales::load(&tx, first_id).await?.ok_or_else(not_found)?));
            }
            idempotency::store(&mut tx, IdempotencyKey { seckill_id: Some(id), ..key }).await?;
        }
        let now = db::now(&tx).await?;
        let row = SaleRow { id, epoch: Uuid::new_v4(), version: 1, ..SaleRow::default() };
        let zone = terms.zone;
        let mut sale = self.sale_with_terms(row, terms, now)?;
        self.check_can_open(&sale, now)?;
        self.fix_round(&mut tx, &mut sale).await?;
        check_round(&sale)?;
        self.reserve(&mut tx, Reservation { give_back: &[], take: &sale.items }).await?;
        check_products_appear_first(&mut tx, &sale).await?;
        sales::insert(&mut tx, &sale).await?;
        if let Some(zone) = zone {
            zones::save(&mut tx, id, zone).await?;
        }
        log_creation(&mut tx, actor, &sale).await?;
        self.commit(tx, sale, EffectOnBuyers::TurnsNobodyAway).await
    }

    /// Changes a sale's terms by applying `edit` to the current ones. If they stay the same,
    /// nothing is saved or logged.
    pub async fn update(
        &self,
        actor: &Actor,
        id: SaleId,
        edit: impl FnOnce(&mut Terms),
    ) -> Result<Arc<Sale>> {
        let mut tx = self.infra.db.begin_edit().await?;
        let is_repeat = actor.is_repeating(&mut tx).await?;
        let old = sales::lock(&mut tx, id).await?.ok_or_else(not_found)?;
        let now = db::now(&tx).await?;
        check_unended(&old, now)?;

        let mut terms = Terms::of(&old);
        if !is_repeat {
            edit(&mut terms);
        }
        let zone = terms.zone;
        let mut sale = self.sale_with_terms(old.row.clone(), terms, now)?;
        let mut changes = Term::changes_between(&old, &sale);
        if let Some(zone) = zone {
            changes.extend(Term::change_of_zone(zones::load(&mut tx, id).await?, zone));
            zones::save(&mut tx, id, zone).await?;
        }
        if changes.is_empty() {
            return self.commit(tx, old, EffectOnBuyers::TurnsNobodyAway).await;
        }

        if old.has_opened(now) {
            check_allowed_once_open(&changes)?;
            check_payment_window_kept(&old, &sale)?;
        } else {
            self.check_can_open(&sale, now)?;
            self.fix_round(&mut tx, &mut sale).await?;
            // Redis may admit buyers on the old terms until it is synced. A new epoch ensures that
            // they get no order.
            sale.epoch = Uuid::new_v4();
        }
        check_round(&sale)?;
        if changes.iter().any(|change| matches!(change.new, Term::Items(_))) {
            self.reserve(&mut tx, Reservation { give_back: &old.items, take: &sale.items }).await?;
            sales::replace_items(&mut tx, &sale).await?;
        } else {
            // Keep the old items, because those built from the terms have zeroed counters.
            sale.items.clone_from(&old.items);
        }
        if changes.iter().any(|change| matches!(change.new, Term::Items(_) | Term::VisibleFrom(_)))
        {
            check_products_appear_first(&mut tx, &sale).await?;
        }
        sales::save(&mut tx, &mut sale).await?;
        log_update(&mut tx, actor, &sale, &old.items, &changes).await?;

        let ends_sooner = sale.ends_at < old.ends_at;
        let effect = if ends_sooner {
            EffectOnBuyers::TurnsBuyersAway
        } else {
            EffectOnBuyers::TurnsNobodyAway
        };
        self.commit(tx, sale, effect).await
    }

    /// Returns the `total` of each item in `give_back` to its product's stock, and reserves that of
    /// each item in `take`. An error names its item by the index in `take`, as in `items.0.sku`.
    pub(super) async fn reserve(&self, tx: &mut Tx, reservation: Reservation<'_>) -> Result<()> {
        let Reservation { give_back, take } = reservation;
        let skus = give_back.iter().chain(take).map(|item| item.sku.clone()).collect();
        let products = stock::lock(tx, skus).await?;
        let mut moves = Moves::default();
        for item in give_back {
            moves.add(Move::Release, &item.sku, item.total);
        }
        let mut errors = UserErrors::default();
        for (index, Item { sku, total, .. }) in take.iter().enumerate() {
            let Some(product) = products.get(sku).filter(|product| product.is_active()) else {
                errors.push(unavailable(sku).at(format_args!("items.{index}.sku")));
                continue;
            };
            if !product.tracks_stock {
                let message = "A product that does not track its stock cannot be in a seckill.";
                errors.push(
                    UserError::invalid(format_args!("items.{index}.sku"), message).for_sku(sku),
                );
                continue;
            }
            let given_back = give_back.iter().find(|item| item.sku == *sku);
            let available = product.available() + given_back.map_or(0, |item| item.total);
            if available < *total {
                let message =
                    format!("{sku} has {available} in stock that no order or sale holds.");
                let shortage = UserErrorCode::InsufficientStock.because(message);
                let shortage = shortage.for_sku(sku).with_available(available);
                errors.push(shortage.at(format_args!("items.{index}.quantity")));
            }
            moves.add(Move::Hold, sku, *total);
        }
        errors.finish()?;
        self.catalog.move_stock_and_queue_refresh(tx, moves).await
    }

    fn sale_with_terms(&self, row: SaleRow, terms: Terms, now: DateTime<Utc>) -> Result<Sale> {
        let default_payment_window_seconds =
            i32::try_from(self.orders.time_to_pay.as_secs()).unwrap_or(i32::MAX);
        terms.into_sale(row, self.orders.currency, default_payment_window_seconds, now)
    }

    /// Refuses a sale in which nobody could take part.
    fn check_can_open(&self, sale: &Sale, now: DateTime<Utc>) -> Result<(), UserError> {
        if sale.is_draw() && sale.starts_at <= now {
            return Err(UserError::breaks_rule(
                "startsAt",
                "is when the entries are sealed, so it must be in the future",
            ));
        }
        if sale.entries_close_at.is_some_and(|at| at <= now) {
            return Err(UserError::breaks_rule("entriesCloseAt", "must be in the future"));
        }
        if (sale.pass_required || sale.early_access_at.is_some()) && !self.passes.are_set_up() {
            let field = if sale.pass_required { "passRequired" } else { "earlyAccessAt" };
            let message = "Passes need the setting RUSHCART_PASS_SECRET.";
            return Err(UserErrorCode::InvalidState.because(message).at(field));
        }
        Ok(())
    }
}

/// Refuses a sale that shoppers would see while one of its products is still hidden. The products
/// stay locked, so that none is hidden for longer before the sale is committed.
async fn check_products_appear_first(tx: &mut Tx, sale: &Sale) -> Result<()> {
    let skus = sale.items.iter().map(|item| item.sku.clone()).collect();
    let products = stock::lock(tx, skus).await?;
    let late = products.values().filter(|product| product.appears_after(sale.visible_from));
    let Some((appears_at, sku)) =
        late.filter_map(|product| Some((product.visible_from?, &product.sku))).max()
    else {
        return Ok(());
    };
    let rule = format!("must be {} or later, since {sku} is hidden until then", in_utc(appears_at));
    Err(UserError::breaks_rule("visibleFrom", rule).for_sku(sku).into())
}

fn check_allowed_once_open(changes: &[Diff<Term>]) -> Result<()> {
    let mut errors = UserErrors::default();
    for change in changes.iter().filter(|change| !change.new.may_change_once_open()) {
        let field = <&str>::from(&change.new);
        let message = Message::argument(field).then(" cannot change once the sale has opened.");
        errors.push(UserErrorCode::InvalidState.because(message).at(field));
    }
    errors.finish()
}
