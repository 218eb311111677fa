//! Matches what a payment provider posts to an order or to a payment. What matches nothing yet is
//! kept, since the event that explains it may still be on its way.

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
        group_commit::Job,
        stats::Metric,
    },
};

/// Why a provider's event was not meant for this shop.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Ignored {
    TestMode,
    OtherSystem,
}

/// What has been recorded of a provider's event.
pub enum RecordedEvent {
    /// The payment's record, which for a repeat is the first one.
    Payment(Box<Payment>),
    /// A refund or a dispute is on its payment.
    Attached,
    /// The event shows nowhere, at least for now.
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
        if event.is_live == Some(false) && self.live_mode.is_live().await? {
            return Ok(ignore(self, Ignored::TestMode));
        }
        let receipt = match event.report {
            ProviderReport::Payment(incoming) => receive_payment(self, incoming).await?,
            ProviderReport::Charge(charge) => receive_charge(self, charge).await?,
            ProviderReport::Refund(refund) => refund::receive_refund(self, refund).await?.into(),
            ProviderReport::Dispute(dispute) => {
                refund::receive_dispute(self, dispute).await?.into()
            }
        };
        if event.is_live == Some(true) && matches!(receipt, RecordedEvent::Payment(_)) {
            self.live_mode.note_live_payment().await?;
        }
        Ok(receipt)
    }
}

async fn receive_payment(service: &Orders, incoming: IncomingPayment) -> Result<RecordedEvent> {
    reference::check(&incoming.reference)?;
    let order_id = incoming.claimed_order.parse().ok();
    let job = OrderChange { order_id, access: None, change: ChangeKind::Pay(incoming) };
    Ok(service.changes.run(job).await?.into_payment()?.into())
}

async fn receive_charge(service: &Arc<Orders>, charge: Charge) -> Result<RecordedEvent> {
    reference::check(&charge.reference)?;
    if let Some(page) = &charge.page {
        reference::check(page)?;
    }
    if let Some(money) = charge.received.clone()
        && let Some(order_id) = claimed_id(&charge)
    {
        let change = ChangeKind::PayIfOrderExists(charge.payment_of(money));
        let job = OrderChange { order_id: Some(order_id), access: None, change };
        match service.changes.run(job).await {
            // There is no such order, but the charge may be linked to one.
            Err(Error::User(_)) => {}
            changed => return Ok(changed?.into_payment()?.into()),
        }
    }
    match_charge(service, charge).await
}

/// Handles a charge that lacks its money or its order, which another event may have brought or may
/// still bring. The lock on its reference keeps two such events from missing each other.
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
            // What it names may be the shop's own label, which its session will then explain.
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
        OrderChange { order_id, access: None, change: ChangeKind::Pay(charge.payment_of(money)) };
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

/// Whether a charge that names no order looks like a mistake of this shop's own server, whose money
/// must be recorded: it names some UUID, or an order's number in place of its id.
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
