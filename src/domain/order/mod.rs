//! Orders: checkout, the deadline, and every way in which an order can change or end.
//!
//! [`Orders`] is the entry point. Its methods are spread over these modules:
//!
//! | Module | Job |
//! | --- | --- |
//! | `checkout` | Turns a customer's or a guest's cart into an order. |
//! | `claim` | Moves a guest's order into an account. |
//! | `guest_email`, `notes` | Correct a guest's email, and keep staff's notes. |
//! | `purchases` | Counts what customers have ordered of products with a limit. |
//! | `change` | Amends, pays and cancels orders, and adds their parcels and notes. |
//! | `refund` | Records refunds and disputes. |
//! | `fulfillment` | Judges and stores parcels. |
//! | `provider_event` | Takes a payment provider's event to `change` or `refund`. |
//! | `expiry` | Expires the orders whose deadline has passed. |
//! | `read`, `follow`, `export` | Show orders: once, as they change, and as CSV files. |
//! | `search` | Finds orders by a name, a phone number, a reference and more. |
//! | `personal_data`, `erased_lines` | Export and erase what orders hold of a person. |
//!
//! They all use `model`, which defines an order, and `lifecycle`, which defines its transitions.
//! The modules that change an order use `write` to lock it and to store the change.
//!
//! An unpaid order that is past its deadline is called overdue. It reads as EXPIRED and is treated
//! as expired, even before the expiry worker has updated its row.

mod access;
mod change;
mod checkout;
mod claim;
mod deadline_set;
mod erased_lines;
mod expiry;
mod export;
mod follow;
mod fulfillment;
mod guest_email;
mod lifecycle;
mod model;
mod notes;
mod personal_data;
mod provider_event;
mod purchases;
mod read;
mod refund;
mod released;
mod sale_ledger;
mod search;
mod write;

use std::{sync::Arc, time::Duration};

pub use self::{
    access::Access,
    change::{BeginPayment, MAX_EXTENSION_SECONDS, MarkedPaid},
    checkout::{Checkout, GuestCheckout, UnpaidCaps},
    export::OrderFile,
    follow::Countdown,
    fulfillment::{MisfiledOrder, NewParcel, NewParcelLine},
    lifecycle::Status,
    model::{
        Address, Adjustment, AdjustmentKind, FulfillmentStatus, LineProgress, Order, OrderLine,
        PackedLine, Parcel, PaymentAttempt, Standing, TimelineDetail, TimelineEntry, TimelineEvent,
        Tracking,
    },
    notes::{MAX_NOTE_CHARS, Note},
    provider_event::{Ignored, RecordedEvent},
    read::{Filter, SaleReport, StuckOrder, Unpaid, lines_ordered_since},
    refund::{NewRefund, NewRefundLine},
    sale_ledger::SaleLedger,
    search::{Matches, OrderSearch},
    write::NewOrder,
};
use self::{
    change::OrderChange,
    checkout::CheckoutJob,
    deadline_set::DeadlineSet,
    follow::Followers,
    notes::NoteReads,
    read::{PageReads, SaleReports, SingleReads, TimelineReads},
};
use crate::{
    common::money::Currency,
    domain::{cart::customer::CustomerCarts, catalog::Catalog, discount::Discounts, event::Events},
    infra::{Infra, batcher::Batcher, group_commit::GroupCommit},
};

pub struct Config {
    pub time_to_pay: Duration,
    /// What checkout lets one customer leave unpaid.
    pub customer_caps: UnpaidCaps,
    pub sandbox_payments: bool,
    /// Whether Stripe's test events are ignored, so that a test card pays nothing.
    pub stripe_live: bool,
}

pub struct Orders {
    pub currency: Currency,
    pub time_to_pay: Duration,
    pub followers: Followers,
    customer_caps: UnpaidCaps,
    sandbox_payments: bool,
    stripe_live: bool,
    infra: Arc<Infra>,
    catalog: Arc<Catalog>,
    discounts: Arc<Discounts>,
    carts: Arc<CustomerCarts>,
    events: Arc<Events>,
    sale_ledger: Box<dyn SaleLedger>,
    checkouts: GroupCommit<CheckoutJob>,
    changes: GroupCommit<OrderChange>,
    single_reads: Arc<Batcher<SingleReads>>,
    page_reads: Arc<Batcher<PageReads>>,
    timeline_reads: Arc<Batcher<TimelineReads>>,
    note_reads: Arc<Batcher<NoteReads>>,
    sale_reports: SaleReports,
    deadline_set: DeadlineSet,
}

impl Orders {
    pub fn new(
        infra: &Arc<Infra>,
        catalog: &Arc<Catalog>,
        discounts: &Arc<Discounts>,
        carts: &Arc<CustomerCarts>,
        events: &Arc<Events>,
        sale_ledger: Box<dyn SaleLedger>,
        config: &Config,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            currency: catalog.currency,
            time_to_pay: config.time_to_pay,
            followers: Followers::new(infra),
            customer_caps: config.customer_caps,
            sandbox_payments: config.sandbox_payments,
            stripe_live: config.stripe_live,
            infra: infra.clone(),
            catalog: catalog.clone(),
            discounts: discounts.clone(),
            carts: carts.clone(),
            events: events.clone(),
            sale_ledger,
            checkouts: GroupCommit::new(&infra.db, &infra.tasks, this),
            changes: GroupCommit::new(&infra.db, &infra.tasks, this),
            single_reads: Batcher::new(&infra.tasks, SingleReads(infra.clone())),
            page_reads: Batcher::new(&infra.tasks, PageReads(infra.clone())),
            timeline_reads: Batcher::new(&infra.tasks, TimelineReads(infra.db.clone())),
            note_reads: Batcher::new(&infra.tasks, NoteReads(infra.db.clone())),
            sale_reports: SaleReports::default(),
            deadline_set: DeadlineSet::new(infra),
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, write::announce_again);
        self.infra.tasks.supervise("order expiry", self, expiry::run);
        self.infra.tasks.supervise("order search", self, search::keep_up);
    }
}
