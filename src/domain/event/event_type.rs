//! The types of event. `docs/events.md` says when each is sent.

use serde::Serialize;
use strum::VariantArray;

/// A type's name is also its routing key in RabbitMQ.
#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, strum::Display, strum::IntoStaticStr, VariantArray,
)]
#[serde(into = "&'static str")]
pub enum EventType {
    #[strum(to_string = "cart.abandoned")]
    CartAbandoned,
    #[strum(to_string = "order.created")]
    OrderCreated,
    #[strum(to_string = "order.updated")]
    OrderUpdated,
    #[strum(to_string = "order.paid")]
    OrderPaid,
    #[strum(to_string = "order.fulfilled")]
    OrderFulfilled,
    #[strum(to_string = "order.expired")]
    OrderExpired,
    #[strum(to_string = "order.cancelled")]
    OrderCancelled,
    #[strum(to_string = "order.refunded")]
    OrderRefunded,
    #[strum(to_string = "order.disputed")]
    OrderDisputed,
    #[strum(to_string = "payment.refund_due")]
    PaymentRefundDue,
    #[strum(to_string = "seckill.started")]
    SeckillStarted,
    #[strum(to_string = "seckill.sealed")]
    SeckillSealed,
    #[strum(to_string = "seckill.drawn")]
    SeckillDrawn,
    #[strum(to_string = "seckill.sold_out")]
    SeckillSoldOut,
    #[strum(to_string = "seckill.ended")]
    SeckillEnded,
}

impl EventType {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A name that is mistyped is refused, since it would otherwise silently match no event.
impl std::str::FromStr for EventType {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::VARIANTS.iter().find(|known| known.name() == name.trim());
        found.copied().ok_or_else(|| {
            let names = Vec::from_iter(Self::VARIANTS.iter().map(|known| known.name()));
            format!("{name:?} is not one of the event types {}", names.join(", "))
        })
    }
}
