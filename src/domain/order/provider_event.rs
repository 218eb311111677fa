//! What a provider posts, matched to an order or to a payment. What matches nothing yet is kept,
//! since the event that explains it may still be on its way.

use std::sync::Arc;

use super::{Locked, Orders, pay::MAX_REFERENCE_CHARS};
use crate::{
    common::{
        error::{Result, check_text},
        ids::OrderId,
    },
    domain::payment::{
        Dispute, IncomingPayment, Payment, Refund,
        fold::Fold,
        link, lock_reference,
        provider::{Charge, ProviderEvent, Report},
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
    TestMode,
    OtherSystem,
}

pub enum Receipt {
    /// The first record, if the event was a repeat.
    Payment(Box<Payment>),
    /// A refund or a dispute is on its payment.
    Attached,
    /// The event shows nowhere, at least for now.
    Nothing,
}

impl Orders {
    pub async fn receive(self: &Arc<Self>, event: ProviderEvent) -> Result<Receipt> {
        if event.is_live == Some(false) && self.live_mode.is_live().await? {
            return Ok(self.ignore(Ignored::TestMode));
        }
        let receipt = match event.report {
            Report::Payment(incoming) => self.receive_payment(incoming).await?,
            Report::Charge(charge) => self.receive_charge(charge).await?,
            Report::Refund(refund) => self.receive_refund(refund).await?,
            Report::Dispute(dispute) => self.receive_dispute(dispute).await?,
        };
        if event.is_live == Some(true) && matches!(receipt, Receipt::Payment(_)) {
            self.live_mode.note_live_payment().await?;
        }
        Ok(receipt)
    }

    async fn receive_payment(self: &Arc<Self>, incoming: IncomingPayment) -> Result<Receipt> {
        check_references([&incoming.reference])?;
        let payment = match self.pay_together(incoming.clone()).await? {
            Some(payment) => payment,
            None => self.record_payment(None, incoming).await?.payment,
        };
        Ok(Receipt::Payment(payment.into()))
    }

    async fn receive_charge(self: &Arc<Self>, mut charge: Charge) -> Result<Receipt> {
        check_references([&charge.reference].into_iter().chain(&charge.page))?;
        if let Some(money) = charge.received.clone()
            && let Some(payment) = self.pay_together(charge.payment_of(money)).await?
        {
            return Ok(Receipt::Payment(payment.into()));
        }
        let mut tx = self.infra.db.begin().await?;
        lock_reference(&mut tx, charge.provider, &charge.reference).await?;
        let locked = self.lock_order_of(&mut tx, &charge).await?;
        let received = match (&locked, charge.received.take(), &charge.claimed_order) {
            (Some(_), Some(money), _) => Some(money),
            (Some(Locked { order, .. }), None, _) => {
                link::add(&mut tx, &charge.reference, order.id).await?;
                link::claim(&mut tx, &charge).await?
            }
            (None, Some(money), Some(claim)) if could_be_ours(&mut tx, claim).await? => Some(money),
            (None, Some(money), claim) => {
                // What it names may be the shop's own label, which its session will then explain.
                link::keep_unclaimed(&mut tx, &charge, money).await?;
                tx.commit().await?;
                return Ok(if claim.is_some() {
                    self.ignore(Ignored::OtherSystem)
                } else {
                    Receipt::Nothing
                });
            }
            (None, None, _) => None,
        };
        let Some(money) = received else {
            return tx.commit().await.map(|()| Receipt::Nothing);
        };
        let incoming = charge.payment_of(money);
        Ok(Receipt::Payment(
            self.record_payment_in(tx, None, locked, incoming).await?.payment.into(),
        ))
    }

    /// The order that the charge names, or else the one that it is linked to.
    async fn lock_order_of(
        self: &Arc<Self>,
        tx: &mut Tx,
        charge: &Charge,
    ) -> Result<Option<Locked>> {
        if let Some(id) = charge.claimed_order.as_ref().and_then(|claim| claim.parse().ok())
            && let Some(locked) = self.lock(tx, id).await?
        {
            return Ok(Some(locked));
        }
        match link::find(tx, charge.page.iter().chain([&charge.reference]).collect()).await? {
            Some(id) => self.lock(tx, id).await,
            None => Ok(None),
        }
    }

    async fn receive_refund(self: &Arc<Self>, refund: Refund) -> Result<Receipt> {
        check_references([&refund.reference, &refund.payment_reference])?;
        let (provider, payment) = (refund.provider.clone(), refund.payment_reference.clone());
        let mut tx = self.infra.db.begin().await?;
        let Some(mut locked) = self.lock_payment(&mut tx, &provider, &payment).await? else {
            let mut waiting = Refund::unmatched(&mut tx, &provider, &payment).await?;
            refund.fold_into(&mut waiting).save(&mut tx).await?;
            return tx.commit().await.map(|()| Receipt::Nothing);
        };
        if self.apply_refund(&mut tx, &mut locked, refund).await? {
            self.publish_refund_due(&mut tx, &locked.history, locked.order.as_ref(), locked.now)?;
        }
        tx.commit().await.map(|()| Receipt::Attached)
    }

    async fn receive_dispute(self: &Arc<Self>, dispute: Dispute) -> Result<Receipt> {
        check_references([&dispute.reference, &dispute.payment_reference])?;
        let (provider, payment) = (dispute.provider.clone(), dispute.payment_reference.clone());
        let mut tx = self.infra.db.begin().await?;
        let Some(mut locked) = self.lock_payment(&mut tx, &provider, &payment).await? else {
            let mut waiting = Dispute::unmatched(&mut tx, &provider, &payment).await?;
            dispute.fold_into(&mut waiting).save(&mut tx).await?;
            return tx.commit().await.map(|()| Receipt::Nothing);
        };
        self.apply_dispute(&mut tx, &mut locked, dispute).await?;
        tx.commit().await.map(|()| Receipt::Attached)
    }

    fn ignore(&self, reason: Ignored) -> Receipt {
        let reason: &'static str = reason.into();
        tracing::info!(reason, "a provider's event was ignored");
        self.infra.stats.counter(Metric::IgnoredProviderEvent, reason).add(1);
        Receipt::Nothing
    }
}

/// Whether a claim that names no order looks like a mistake of this shop's own server, whose money
/// must be recorded: it is a UUID, or an order's number in place of its id.
async fn could_be_ours(tx: &mut Tx, claim: &str) -> Result<bool> {
    let Ok(number) = claim.trim_start_matches('#').parse::<i64>() else {
        return Ok(claim.parse::<OrderId>().is_ok());
    };
    let order = orders::table.filter(orders::number.eq(number));
    Ok(diesel::select(diesel::dsl::exists(order)).get_result(tx).await?)
}

fn check_references<'a>(references: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let check = |text: &String| check_text("reference", text, MAX_REFERENCE_CHARS);
    Ok(references.into_iter().try_for_each(check)?)
}
