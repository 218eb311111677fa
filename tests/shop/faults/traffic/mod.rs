//! Seeded traffic of every kind, and the checks of what each kind must leave behind.
//!
//! | Who | What they do |
//! | --- | --- |
//! | `shoppers` | Use `carts`, `merges`, `orders`, `refunds`, the first-come `sale` and `draws`, or come as `guests` |
//! | `crowds` | Check out at the same instant |
//! | `discounts` | Rush a code that has too few uses |
//! | `regular` | Fills one cart from several tabs |
//! | `entrants` | Give an address for a draw, and may be disqualified |
//! | `limits` | Race a limit per customer from several tabs, and with late payments |
//! | `claims` | Order as guests, have support correct the email, and claim the order from two accounts |
//! | `parcels` | Record an order's parcels while its units are refunded |
//! | `waiters` | Keep their places on a waitlist |
//! | `warehouse` | Sends counts |
//! | `tracking` | Switches whether a product tracks its stock, and looks for a hidden one |
//! | `erasures` | Buy, and ask to be erased |
//! | `events` | Follows the log of events |
//! | `watchers` | Subscribe |
//! | `flood` | Read and try to buy, in waves that overload the instances |
//!
//! All of them run in one task, and share one [`Traffic`]. `pace` throttles them, and `progress`
//! lets a test wait for them. When the traffic has ended, `check` runs each kind's check and the
//! `audit`.

mod audit;
mod carts;
mod check;
mod claims;
mod crowds;
mod discounts;
mod draws;
mod entrants;
mod erasures;
mod events;
mod flood;
mod guests;
mod limits;
mod merges;
mod orders;
mod pace;
mod parcels;
mod products;
mod progress;
mod refunds;
mod regular;
mod sale;
mod shoppers;
mod tracking;
mod waiters;
mod warehouse;
mod watchers;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use futures_util::future::join_all;

use self::discounts::Hunt;
use self::draws::Draw;
pub use self::draws::Moment;
use self::erasures::ErasedCustomer;
use self::events::EventReader;
use self::flood::Flood;
pub use self::flood::{CONNECTIONS, MAX_CONNECTIONS, WAVES_UNTIL_STARVED};
use self::guests::GuestVisit;
use self::merges::UndoneMerge;
use self::parcels::PackedOrder;
use self::refunds::Refund;
use self::waiters::Waitlist;
pub use self::warehouse::STOCK_CHANGES_BY_ACCURATE_COUNTS;
use self::watchers::Watchers;
use super::caller::Caller;
use super::complaints::Complaints;
use super::damage::{CartChange, Damage, Effect};
use super::record::Visit;
use crate::{refunds::WEBHOOK, support::*};

const SHOPPERS: usize = 6;

/// Sets a shop up for this traffic, with the default server timeout, orders that soon expire, carts
/// that are soon abandoned, and so little room for requests that a small flood is an overload.
pub fn shop(builder: Builder) -> Builder {
    builder
        .unset("RUSHCART_SERVER_TIMEOUT")
        .set("RUSHCART_ORDER_TTL", "2s")
        .set("RUSHCART_CART_ABANDONED_AFTER", "3s")
        .set("RUSHCART_MAX_REQUESTS", &flood::MAX_REQUESTS.to_string())
        .set("RUSHCART_GUEST_CHECKOUT", "true")
        .set(WEBHOOK.0, WEBHOOK.1)
}

pub struct Traffic<'a> {
    app: &'a TestApp,
    pub caller: Caller<'a>,
    admin: Client,
    seed: u64,
    /// The id of the first-come sale that the shoppers join.
    pub sale_id: String,

    damage: RefCell<Damage>,
    complaints: Complaints,

    /// The finished visits of shoppers and of crowds.
    visits: RefCell<Vec<Visit>>,
    /// The one customer who keeps adding to the same cart for the whole run.
    regular: RefCell<Visit>,
    /// The last acknowledged change to each customer's cart, by the subject of their JWT.
    last_cart_changes: RefCell<HashMap<String, CartChange>>,
    /// The undone merges that have not been checked yet.
    undone_merges: RefCell<Vec<UndoneMerge>>,
    guest_visits: RefCell<Vec<GuestVisit>>,
    refunds: RefCell<BTreeSet<Refund>>,
    /// Every draw so far. The last one is open for entries.
    draws: RefCell<Vec<Draw>>,
    waitlist: Waitlist,
    orders_holding_switched_stock: RefCell<Vec<String>>,
    erased_customers: RefCell<Vec<ErasedCustomer>>,
    packed_orders: RefCell<Vec<PackedOrder>>,
    hunts: RefCell<Vec<Hunt>>,
    event_reader: RefCell<EventReader>,
    flood: Flood,

    /// How many visits each shopper has finished.
    visit_counts: [Cell<u32>; SHOPPERS],
    /// Set while [`Self::throttle_during`] slows the clients down.
    is_throttled: Cell<bool>,
    /// Once this is set, everybody finishes what they are doing and leaves.
    is_stopping: Cell<bool>,
}

impl<'a> Traffic<'a> {
    /// Creates the products and the sales, and starts the second instance.
    pub async fn new(app: &'a TestApp, seed: u64) -> Self {
        let admin = app.admin().await;
        products::create_all(&admin).await;
        limits::create_products(&admin).await;
        let traffic = Self {
            app,
            sale_id: sale::create(&admin).await,
            caller: Caller::new(app).await,
            waitlist: Waitlist::new(app, &admin).await,
            admin,
            seed,
            damage: RefCell::default(),
            complaints: Complaints::default(),
            visits: RefCell::default(),
            regular: Visit::new(app, regular::SUBJECT.into()).into(),
            last_cart_changes: RefCell::default(),
            undone_merges: RefCell::default(),
            orders_holding_switched_stock: RefCell::default(),
            guest_visits: RefCell::default(),
            refunds: RefCell::default(),
            draws: RefCell::default(),
            erased_customers: RefCell::default(),
            packed_orders: RefCell::default(),
            hunts: RefCell::default(),
            event_reader: RefCell::default(),
            flood: Flood::default(),
            visit_counts: Default::default(),
            is_throttled: Cell::default(),
            is_stopping: Cell::default(),
        };
        traffic.open_draw().await;
        traffic.create_switched_and_hidden_products().await;
        traffic
    }

    /// Runs the traffic for as long as `meanwhile` takes, and then returns the checker's complaints.
    pub async fn run_during_and_check(&self, meanwhile: impl Future<Output = ()>) -> Vec<String> {
        let watchers = Watchers::new(self);
        let run_and_check = async {
            let close_afterwards = async {
                meanwhile.await;
                self.is_stopping.set(true);
            };
            tokio::join!(
                join_all((0..SHOPPERS).map(|shopper| self.run_shopper(shopper))),
                self.run_crowds(),
                self.run_bargain_hunters(),
                self.run_regular_customer(),
                self.switch_tracking(),
                self.send_accurate_counts(),
                self.send_short_counts(),
                self.run_limit_racers(),
                self.run_claims(),
                self.run_packers(),
                self.run_erasures(),
                self.run_event_reader(),
                self.run_flood(),
                close_afterwards,
            );
            let mut complaints = self.check().await;
            complaints.extend(watchers.check().await);
            complaints
        };
        tokio::select! {
            complaints = run_and_check => complaints,
            never = watchers.watch() => match never {},
        }
    }

    /// Tells the checker that a fault is about to be injected. The fault counts as active until
    /// [`Self::wait_for_recovery`] returns.
    pub fn note_fault(&self, effect: Effect) {
        self.damage.borrow_mut().note_fault(effect, Instant::now());
    }
}
