//! Matches a payment provider's event to an order or to a payment. An event that matches nothing is
//! stored, because the event that it depends on may arrive later.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Orders,
    change::{ChangeKind, OrderChange},
    refund::{self, Matched},
};
use crate::{
    common::{
        error::{Error, Result},
        ids::OrderId,
    },
    domain::payment::{
        IncomingPayment, Payment, link,
        provider::{Charge, ProviderEvent, ProviderReport},
        reference,
    },
    infra::{
        db::{Tx, prelude::*, schema::orders},
        stats::Metric,
    },
};

/// Why a provider's event was not meant for this shop.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Ignored {
    /// A test-mode event reached a shop that takes live payments.
    TestMode,
    /// The charge names an order of another system that shares the provider account.
    OtherSystem,
}

/// What has been recorded of a provider's event.
pub enum RecordedEvent {
    /// The payment. For a repeated event, this is the record that the first delivery created.
    Payment(Box<Payment>),
    /// A refund or a dispute was attached to its payment.
    Attached,
    /// The event was ignored, or is stored until a later event matches it.
    Nothing,
}

impl From<Payment> for RecordedEvent {
    fn from(payment: Payment) -> Self {
        Self::Payment(Box::new(payment))
    }
}

impl From<Matched> for RecordedEvent {
    fn from(matched: Matched) -> Self {
        match matched {
            Matched::ToItsPayment => Self::Attached,
            Matched::NotYet => Self::Nothing,
        }
    }
}

impl Orders {
    pub async fn receive(self: &Arc<Self>, event: ProviderEvent) -> Result<RecordedEvent> {
        if event.is_test && self.stripe_live {
            return Ok(ignore(self, Ignored::TestMode));
        }
        Ok(match event.report {
            ProviderReport::Payment(incoming) => receive_payment(self, incoming).await?,
            ProviderReport::Charge(charge) => receive_charge(self, charge).await?,
            ProviderReport::Refund(refund) => refund::receive_refund(self, refund).await?.into(),
            ProviderReport::Dispute(dispute) => {
                refund::receive_dispute(self, dispute).await?.into()
            }
        })
    }
}

async fn receive_payment(
    service: &Arc<Orders>,
    incoming: IncomingPayment,
) -> Result<RecordedEvent> {
    reference::check(&incoming.reference)?;
    let order_id = incoming.claimed_order.parse().ok();
    let job = OrderChange { order_id, access: None, change: ChangeKind::Pay(incoming) };
    Ok(service.submit(job).await?.into_payment()?.into())
}

async fn receive_charge(service: &Arc<Orders>, charge: Charge) -> Result<RecordedEvent> {
    reference::check(&charge.reference)?;
    if let Some(page) = &charge.page {
        reference::check(page)?;
    }
    if let Some(money) = charge.received.clone()
        && let Some(order_id) = claimed_id(&charge)
    {
        let change = ChangeKind::PayIfOrderExists(charge.to_payment(money));
        let job = OrderChange { order_id: Some(order_id), access: None, change };
        match service.submit(job).await {
            // There is no such order, but the charge may be linked to one.
            Err(Error::User(_)) => {}
            changed => return Ok(changed?.into_payment()?.into()),
        }
    }
    match_charge(service, charge).await
}

/// Handles a charge whose money has not arrived, or which has no valid order id. Another event
/// about the same charge may supply the missing part, earlier or later. Both events lock the
/// charge's reference, so whichever runs second sees what the first stored.
async fn match_charge(service: &Arc<Orders>, charge: Charge) -> Result<RecordedEvent> {
    let mut tx = service.infra.db.begin().await?;
    reference::lock(&mut tx, charge.provider, &charge.reference).await?;
    let order_id = find_order(&mut tx, &charge).await?;
    let money = match (order_id, charge.received.clone()) {
        (Some(_), Some(money)) => Some(money),
        (Some(order_id), None) => {
            link::add_all(&mut tx, BTreeMap::from([(charge.reference.clone(), order_id)]));
            link::claim(&mut tx, &charge).await?
        }
        (None, Some(money)) if could_be_ours(&mut tx, &charge).await? => Some(money),
        (None, Some(money)) => {
            // The claimed order may be a label that the shop chose itself. Keep the money, in case
            // the event for its Checkout Session names the real order later.
            link::keep_unclaimed(&mut tx, &charge, money).await?;
            tx.commit().await?;
            let names_an_order = charge.claimed_order.is_some();
            return Ok(if names_an_order {
                ignore(service, Ignored::OtherSystem)
            } else {
                RecordedEvent::Nothing
            });
        }
        (None, None) => None,
    };
    let Some(money) = money else {
        tx.commit().await?;
        return Ok(RecordedEvent::Nothing);
    };
    let job =
        OrderChange { order_id, access: None, change: ChangeKind::Pay(charge.to_payment(money)) };
    Ok(OrderChange::commit_alone(service, tx, Arc::new(job)).await?.into_payment()?.into())
}

fn claimed_id(charge: &Charge) -> Option<OrderId> {
    charge.claimed_order.as_ref()?.parse().ok()
}

/// The order that the charge names, or else the one that it is linked to.
async fn find_order(tx: &mut Tx, charge: &Charge) -> Result<Option<OrderId>> {
    if let Some(id) = claimed_id(charge) {
        let exists = diesel::select(diesel::dsl::exists(orders::table.find(id)));
        if exists.get_result::<bool>(tx).await? {
            return Ok(Some(id));
        }
    }
    link::order_of(tx, charge).await
}

/// Whether a charge that matches no order was probably created by this shop's server with a wrong
/// order id. That is assumed if it claims any UUID, or the number of an existing order. Such money
/// is recorded, so that it can be refunded.
async fn could_be_ours(tx: &mut Tx, charge: &Charge) -> Result<bool> {
    let Some(claim) = &charge.claimed_order else { return Ok(false) };
    let Ok(number) = claim.trim_start_matches('#').parse::<i64>() else {
        return Ok(claimed_id(charge).is_some());
    };
    let order = orders::table.filter(orders::number.eq(number));
    Ok(diesel::select(diesel::dsl::exists(order)).get_result(tx).await?)
}

fn ignore(service: &Orders, reason: Ignored) -> RecordedEvent {
    let reason: &'static str = reason.into();
    tracing::info!(reason, "a provider's event was ignored");
    service.infra.stats.counter(Metric::IgnoredProviderEvent, reason).add(1);
    RecordedEvent::Nothing
}
