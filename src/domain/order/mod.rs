//! Orders: checkout, the deadline, and every way an order can end.
//!
//! `lifecycle` is the table of transitions, and `transition` is the only code that carries one
//! out. The deadline decides: an overdue order reads as EXPIRED, and is expired by whoever locks
//! it first, whether or not the worker has come round to it.

mod change;
mod checkout;
mod expiry;
mod export;
mod follow;
pub mod guest;
pub mod lifecycle;
mod model;
mod personal_data;
mod provider_event;
mod read;
mod refund;
mod sale_ledger;
mod write;

use std::{sync::Arc, time::Duration};

pub use self::{
    adjustment::{Adjustment, AdjustmentKind},
    amend::MAX_EXTENSION_SECONDS,
    attempt::{BeginPayment, PaymentAttempt},
    checkout::Checkout,
    countdown::Countdown,
    details::{Address, Attribute},
    export::File as ExportFile,
    filter::Filter,
    lifecycle::Status,
    model::{Order, OrderLine},
    overview::{Stuck, Unpaid},
    place::NewOrder,
    provider_event::{Ignored, Receipt},
    query::has_ordered_since,
    refund::NewRefund,
    sale_ledger::SaleLedger,
    timeline::{TimelineEntry, TimelineEvent},
    transition::{Locked, not_found},
};
use self::{
    change::amend,
    change::attempt,
    change::job as pay_together,
    change::pay,
    checkout::CustomerCheckout,
    countdown::Deadline,
    current::{CurrentOrders, CurrentReads},
    follow::countdown,
    follow::current,
    model::address as details,
    model::adjustment,
    pay_together::OrdinaryPayment,
    read::filter,
    read::list,
    read::load as query,
    read::overview,
    refund::locked_payment as money_back,
    timeline::TimelineReads,
    write::buffer as transition,
    write::news as timeline,
    write::place,
};
use crate::{
    common::{ids::CustomerId, money::Currency},
    domain::{
        audit_log::Actor, cart::customer::CustomerCarts, catalog::Catalog, event::Events,
        payment::LiveMode,
    },
    infra::{Infra, batcher::Batcher, group_commit::GroupCommit, pubsub::Feeds},
};

pub struct Config {
    pub time_to_pay: Duration,
    /// The most unpaid orders that checkout lets one customer have.
    pub max_unpaid: u32,
    pub sandbox_payments: bool,
    /// Whether Stripe's test events are ignored even before the first live payment.
    pub stripe_live: bool,
}

pub struct Orders {
    infra: Arc<Infra>,
    catalog: Arc<Catalog>,
    carts: Arc<CustomerCarts>,
    events: Arc<Events>,
    checkouts: GroupCommit<CustomerCheckout>,
    payments: GroupCommit<OrdinaryPayment>,
    timeline_reads: Arc<Batcher<TimelineReads>>,
    deadlines: Feeds<Option<Deadline>>,
    current_feeds: Feeds<CurrentOrders>,
    current_reads: Arc<Batcher<CurrentReads>>,
    pub currency: Currency,
    pub time_to_pay: Duration,
    max_unpaid: u32,
    sandbox_payments: bool,
    live_mode: LiveMode,
    sale_ledger: Box<dyn SaleLedger>,
}

impl Orders {
    pub fn new(
        infra: &Arc<Infra>,
        catalog: &Arc<Catalog>,
        carts: &Arc<CustomerCarts>,
        events: &Arc<Events>,
        sale_ledger: Box<dyn SaleLedger>,
        config: &Config,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            infra: infra.clone(),
            catalog: catalog.clone(),
            carts: carts.clone(),
            events: events.clone(),
            checkouts: GroupCommit::new(&infra.db, &infra.tasks, this),
            payments: GroupCommit::new(&infra.db, &infra.tasks, this),
            timeline_reads: Batcher::new(&infra.tasks, TimelineReads(infra.db.clone())),
            deadlines: Feeds::new(infra.hub.clone(), countdown::PACE),
            current_feeds: Feeds::new(infra.hub.clone(), current::PACE),
            current_reads: Batcher::new(&infra.tasks, CurrentReads(infra.clone())),
            currency: catalog.currency,
            time_to_pay: config.time_to_pay,
            max_unpaid: config.max_unpaid,
            sandbox_payments: config.sandbox_payments,
            live_mode: LiveMode::new(&infra.db, config.stripe_live),
            sale_ledger,
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::repeat_announcements);
        self.infra.tasks.supervise("order expiry", self, Self::expiry_loop);
    }
}

/// Whose orders a call may reach. Other orders are treated as if they did not exist.
pub enum Access {
    Customer(CustomerId),
    Admin(Actor),
}

impl Access {
    fn admin(&self) -> Option<&Actor> {
        match self {
            Self::Customer(_) => None,
            Self::Admin(actor) => Some(actor),
        }
    }

    fn reaches(&self, customer_id: CustomerId) -> bool {
        match self {
            Self::Customer(id) => *id == customer_id,
            Self::Admin(_) => true,
        }
    }
}
