//! Matches a payment provider's event to an order or to a payment. No money is dropped: an event
//! that matches nothing waits as an issue, until a later event or an admin matches it, and one that
//! contradicts an earlier event becomes an issue too.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Access, Order, Orders,
    change::{ChangeKind, OrderChange, order_not_found},
    refund::{self, Matched},
};
use crate::{
    common::{
        clock,
        error::{Error, Result, UserErrorCode},
        ids::OrderId,
    },
    domain::{
        audit_log::Actor,
        payment::{
            IncomingPayment, IssueKind, Payment, PaymentHistory, PaymentIssue, link,
            provider::{Charge, ProviderEvent, ProviderReport},
            reference, unmatched,
        },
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
    /// The event contradicts an earlier one, and is kept only as an issue of this kind.
    Conflict(IssueKind),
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
            Matched::Conflict(kind) => Self::Conflict(kind),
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

    /// Records an unmatched payment as one for the order that an admin names. Without an order, it
    /// is recorded to be refunded. Returns the order.
    pub async fn assign_payment(
        self: &Arc<Self>,
        actor: &Actor,
        payment_reference: &str,
        order_id: Option<OrderId>,
    ) -> Result<Option<Order>> {
        reference::check(payment_reference)?;
        let access = Access::Admin(actor.clone());
        let mut tx = self.infra.db.begin().await?;
        tx.lock_name(unmatched::lock_name(payment_reference)).await?;
        if let Some(id) = order_id
            && !order_exists(&mut tx, id).await?
        {
            return Err(order_not_found().at("orderId").into());
        }
        if let Some(incoming) =
            unmatched::payments(&tx, vec![payment_reference.into()]).await?.pop()
        {
            let job =
                OrderChange { order_id, access: Some(access), change: ChangeKind::Pay(incoming) };
            return Ok(OrderChange::commit_alone(self, tx, Arc::new(job)).await?.order);
        }

        let recorded =
            PaymentHistory::by_reference(&mut tx, unmatched::PROVIDER, payment_reference).await?;
        drop(tx);
        let is_repeat = recorded.is_some_and(|payment| payment.order_id == order_id);
        if !is_repeat {
            let message = "No unmatched payment has this reference.";
            return Err(UserErrorCode::NotFound.because(message).at("reference").into());
        }
        self.get(&access, order_id.unwrap_or_default()).await
    }
}

async fn receive_payment(
    service: &Arc<Orders>,
    incoming: IncomingPayment,
) -> Result<RecordedEvent> {
    reference::check(&incoming.reference)?;
    let order_id = incoming.claimed_order.parse().ok();
    let job = OrderChange { order_id, access: None, change: ChangeKind::Pay(incoming.clone()) };
    let recorded = service.submit(job).await?.into_payment()?;
    confirm(service, recorded, &incoming, order_id).await
}

async fn receive_charge(service: &Arc<Orders>, charge: Charge) -> Result<RecordedEvent> {
    reference::check(&charge.reference)?;
    if let Some(page) = &charge.page {
        reference::check(page)?;
    }
    if let Some(money) = charge.received.clone()
        && let Some(order_id) = claimed_id(&charge)
    {
        let incoming = charge.to_payment(money);
        let change = ChangeKind::PayIfOrderExists(incoming.clone());
        let job = OrderChange { order_id: Some(order_id), access: None, change };
        match service.submit(job).await {
            // There is no such order, but the charge may be linked to one.
            Err(Error::User(_)) => {}
            changed => {
                let recorded = changed?.into_payment()?;
                return confirm(service, recorded, &incoming, Some(order_id)).await;
            }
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
            let kept = unmatched::payments(&tx, vec![charge.reference.clone()]).await?.pop();
            kept.map(|payment| payment.money)
        }
        (None, Some(money)) => {
            let recorded =
                PaymentHistory::by_reference(&mut tx, charge.provider, &charge.reference).await?;
            if let Some(history) = recorded {
                return Ok(history.payment.into());
            }
            if !could_be_ours(&mut tx, &charge).await? {
                return keep_unmatched(service, tx, &charge.to_payment(money)).await;
            }
            Some(money)
        }
        (None, None) => None,
    };
    let Some(money) = money else {
        tx.commit().await?;
        return Ok(RecordedEvent::Nothing);
    };
    let incoming = charge.to_payment(money);
    let job = OrderChange { order_id, access: None, change: ChangeKind::Pay(incoming.clone()) };
    let recorded = OrderChange::commit_alone(service, tx, Arc::new(job)).await?.into_payment()?;
    confirm(service, recorded, &incoming, order_id).await
}

/// Keeps a payment whose order is unknown. One that names another system's order needs nobody's
/// attention, but is kept too, since the name may be a label that the shop chose itself.
async fn keep_unmatched(
    service: &Orders,
    mut tx: Tx,
    incoming: &IncomingPayment,
) -> Result<RecordedEvent> {
    let names_another_order = !incoming.claimed_order.is_empty();
    let mut issue = PaymentIssue::of_payment(IssueKind::UnmatchedPayment, incoming);
    issue.dismissed_at = names_another_order.then(clock::now);
    unmatched::keep(&mut tx, &issue);
    tx.commit().await?;
    Ok(if names_another_order {
        ignore(service, Ignored::OtherSystem)
    } else {
        RecordedEvent::Nothing
    })
}

/// Checks that the payment which is recorded under a reference is the one that was just reported,
/// for `order_id`. If it is not, the report may be of other money, and becomes an issue.
async fn confirm(
    service: &Orders,
    recorded: Payment,
    incoming: &IncomingPayment,
    order_id: Option<OrderId>,
) -> Result<RecordedEvent> {
    let has_same_order = match recorded.order_id {
        Some(id) => order_id == Some(id),
        None => recorded.claimed_order == incoming.printable_claim(),
    };
    let has_same_money =
        recorded.amount.0 == incoming.money.amount && recorded.currency == incoming.money.currency;
    if has_same_order && has_same_money {
        return Ok(recorded.into());
    }
    let mut tx = service.infra.db.begin().await?;
    let names_an_order = order_exists(&mut tx, order_id.unwrap_or_default()).await?;
    let issue = PaymentIssue::of_payment(IssueKind::ConflictingPayment, incoming);
    issue.on_order(if names_an_order { order_id } else { recorded.order_id }).save(&mut tx);
    tx.commit().await?;
    Ok(RecordedEvent::Conflict(IssueKind::ConflictingPayment))
}

async fn order_exists(tx: &mut Tx, id: OrderId) -> Result<bool> {
    Ok(diesel::select(diesel::dsl::exists(orders::table.find(id))).get_result(tx).await?)
}

fn claimed_id(charge: &Charge) -> Option<OrderId> {
    charge.claimed_order.as_ref()?.parse().ok()
}

/// The order that the charge names, or else the one that it is linked to.
async fn find_order(tx: &mut Tx, charge: &Charge) -> Result<Option<OrderId>> {
    if let Some(id) = claimed_id(charge)
        && order_exists(tx, id).await?
    {
        return Ok(Some(id));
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
