//! The shoppers who are measured. Each opens the sale's page, buys or joins a waitlist, and learns
//! of their order only from their subscription. A winner then gives an address, the shop's server
//! begins the payment, and the provider reports it by a signed webhook.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, stream};
use tokio::time::{sleep, sleep_until};

use super::sale::{PAYMENT_WINDOW, SIZES, Sale};
use crate::cases::sku;
use crate::request::{Connection, Request, customer_with_address};
use crate::size::scaled;
use crate::support::*;
use crate::tab::{Subscriptions, Tab, balanced};
use crate::timings::Timings;

const SHOPPERS: usize = 1_080;
const ARRIVE_WITHIN: Duration = Duration::from_secs(36);
/// This has no factor in common with the number of sizes, so every size has such shoppers.
const ONE_WHO_NEVER_PAYS_IN: usize = 5;
/// A winner pays in time if they begin while this much of their payment window is left.
const TIME_TO_PAY: Duration = Duration::from_secs(1);
const PROVIDER_RETRIES_AFTER: Duration = Duration::from_secs(1);

const MY_TICKET: &str = "subscription($id: ID!) {
    seckillMyTicket(id: $id) { status waitlistPosition order { id createdAt } } }";
const BUY: &str = r#"mutation($id: ID!, $sku: String) {
    seckillBuy(id: $id, sku: $sku, idempotencyKey: "key") { userErrors { code } } }"#;
const JOIN_WAITLIST: &str = "mutation($id: ID!, $sku: String) {
    seckillWaitlistJoin(id: $id, sku: $sku) { userErrors { code } } }";
const GIVE_ADDRESS: &str = r#"mutation($id: ID!) {
    orderShippingAddressSet(id: $id, address: {
        name: "A", lines: ["B"], city: "C", postalCode: "N1 1AA", countryCode: "GB"
    }) { userErrors { code } } }"#;
const BEGIN_PAYMENT: &str = r#"mutation($id: ID!, $reference: String!) {
    orderPaymentBegin(id: $id, input: { reference: $reference }) { userErrors { code } } }"#;

#[derive(Default)]
pub struct Shoppers {
    /// How long each shopper waited to get a ticket or a place on a waitlist.
    asking: Vec<Duration>,
    asking_refusals: usize,
    winners: Vec<Winner>,
    /// Why each of the shoppers who never learned their ticket's fate did not.
    cut_off: Vec<String>,
}

struct Winner {
    order_id: String,
    was_waitlisted: bool,
    /// The order's age when they heard of it.
    heard_after: Duration,
    /// This is `None` for those who never pay.
    payment: Option<Payment>,
}

struct Payment {
    /// The time for all three steps, with their retries.
    took: Duration,
    webhook_took: Duration,
    refusals: usize,
    is_accepted: bool,
}

/// Returns once the sale has ended, and each shopper has paid or knows that they have lost.
pub async fn play(sale: &Sale<'_>) -> Shoppers {
    let subscriptions = Subscriptions::new(&[MY_TICKET], &json!({ "id": sale.id }));
    let count = scaled(SHOPPERS);
    let began = tokio::time::Instant::now();
    let arrive = async |number: usize| {
        sleep_until(began + ARRIVE_WITHIN * number as u32 / count as u32).await;
        in_time("a shopper's visit", visit(sale, number, subscriptions.clone())).await
    };
    let mut visits = stream::iter(0..count).map(arrive).buffer_unordered(count);
    let mut shoppers = Shoppers::default();
    while let Some(Visit { asking, fate }) = visits.next().await {
        shoppers.asking.push(asking.took);
        shoppers.asking_refusals += asking.refusals;
        match fate {
            Ok(winner) => shoppers.winners.extend(winner),
            Err(cause) => shoppers.cut_off.push(cause),
        }
    }
    shoppers
}

struct Visit {
    asking: Asking,
    fate: Result<Option<Winner>, String>,
}

/// How a shopper's request for a ticket went.
struct Asking {
    took: Duration,
    refusals: usize,
    was_waitlisted: bool,
    has_ticket: bool,
}

async fn visit(sale: &Sale<'_>, number: usize, subscriptions: Subscriptions) -> Visit {
    let customer = customer_with_address(sale.app);
    let mut tab = Tab::new(&customer, &sale.instances(), subscriptions);
    let sku = sku(number % SIZES);
    let (first_seen, asking) =
        tokio::join!(next_ticket(&mut tab), ask_for_ticket(sale, &customer, &sku));
    let fate = async {
        if !asking.has_ticket {
            return Ok(None);
        }
        let Some(order) = hear_of_order(first_seen?, &mut tab).await? else { return Ok(None) };
        let created_at: DateTime<Utc> = order["createdAt"].text().parse().unwrap();
        let heard_after = (Utc::now() - created_at).to_std().unwrap_or_default();
        let order_id = order.id().to_owned();
        let never_pays = number.is_multiple_of(ONE_WHO_NEVER_PAYS_IN);
        let payment = if never_pays { None } else { Some(pay(sale, &customer, &order_id).await) };
        Ok(Some(Winner { order_id, was_waitlisted: asking.was_waitlisted, heard_after, payment }))
    };
    Visit { fate: fate.await, asking }
}

async fn ask_for_ticket(sale: &Sale<'_>, customer: &Client, sku: &str) -> Asking {
    let began = Instant::now();
    let item = json!({ "id": sale.id, "sku": sku });
    let mut answer = sale.call(customer, BUY, item.clone()).await;
    let mut refusals = answer.refusals;
    let was_waitlisted = answer.field.user_error_codes() == ["SOLD_OUT"];
    if was_waitlisted {
        answer = sale.call(customer, JOIN_WAITLIST, item).await;
        refusals += answer.refusals;
    }
    let has_ticket = answer.field.user_error_codes() != ["ENDED"];
    Asking { took: began.elapsed(), refusals, was_waitlisted, has_ticket }
}

async fn next_ticket(tab: &mut Tab) -> Result<Value, String> {
    let mut message: Value = serde_json::from_str(&tab.next().await?).unwrap();
    Ok(message["payload"]["data"]["seckillMyTicket"].take())
}

/// Follows a ticket until it has an order, or until the sale's end rejects it.
async fn hear_of_order(mut ticket: Value, tab: &mut Tab) -> Result<Option<Value>, String> {
    loop {
        match ticket["status"].as_str() {
            Some("CONFIRMED") => return Ok(Some(ticket["order"].take())),
            Some("REJECTED") => return Ok(None),
            _ => ticket = next_ticket(tab).await?,
        }
    }
}

async fn pay(sale: &Sale<'_>, customer: &Client, order_id: &str) -> Payment {
    let began = Instant::now();
    let address = sale.call(customer, GIVE_ADDRESS, json!({ "id": order_id })).await;
    let attempt = json!({ "id": order_id, "reference": format!("for {order_id}") });
    let begin = sale.call(&sale.server, BEGIN_PAYMENT, attempt).await;
    let mut refusals = address.refusals + begin.refusals;

    let webhook = Request::payment(order_id);
    let webhook_began = Instant::now();
    let answer = loop {
        match deliver(sale, &webhook).await {
            Some(answer) if answer.contains(r#""recorded":true"#) => break answer,
            _ => refusals += 1,
        }
        sleep(PROVIDER_RETRIES_AFTER).await;
    };
    let is_accepted = webhook.answers.contains(&answer);
    Payment { took: began.elapsed(), webhook_took: webhook_began.elapsed(), refusals, is_accepted }
}

/// Sends a webhook on a new connection, and returns the answer of the first instance that gives one.
async fn deliver(sale: &Sale<'_>, webhook: &Request) -> Option<String> {
    for instance in balanced(&sale.instances()) {
        let Ok(mut connection) = Connection::try_open(instance).await else { continue };
        if let Ok(answer) = connection.try_send(webhook).await {
            return Some(answer);
        }
    }
    None
}

impl Winner {
    fn heard_in_time(&self) -> bool {
        self.heard_after + TIME_TO_PAY <= PAYMENT_WINDOW
    }
}

impl Shoppers {
    /// The winners who paid in time, each with their payment.
    fn payers(&self) -> impl Iterator<Item = (&Winner, &Payment)> {
        let in_time = self.winners.iter().filter(|winner| winner.heard_in_time());
        in_time.filter_map(|winner| Some((winner, winner.payment.as_ref()?)))
    }

    fn winners_who(&self, is_so: fn(&Winner) -> bool) -> usize {
        self.winners.iter().filter(|winner| is_so(winner)).count()
    }

    pub fn print(&self) {
        let payments = Vec::from_iter(self.payers().map(|(_, payment)| payment));
        let accepted = payments.iter().filter(|payment| payment.is_accepted).count();
        let refusals: usize = payments.iter().map(|payment| payment.refusals).sum();
        let timings = |of: fn(&Payment) -> Duration| {
            Timings::from(Vec::from_iter(payments.iter().map(|payment| of(payment))))
        };
        let hearing = Vec::from_iter(self.winners.iter().map(|winner| winner.heard_after));

        println!("{accepted} of {} winners who paid in time got their order", payments.len());
        println!("  to get a ticket: {}", Timings::from(self.asking.clone()));
        println!("  from their order until they heard of it: {}", Timings::from(hearing));
        println!("  to give an address, begin and pay: {}", timings(|payment| payment.took));
        println!("  the webhook alone: {}", timings(|payment| payment.webhook_took));
        println!("  refused: {} buys and {refusals} steps of paying", self.asking_refusals);
        println!(
            "of {} winners, {} had found their size sold out, {} never paid and {} heard too late",
            self.winners.len(),
            self.winners_who(|winner| winner.was_waitlisted),
            self.winners_who(|winner| winner.payment.is_none()),
            self.winners_who(|winner| !winner.heard_in_time()),
        );
    }

    /// Goes by what Postgres holds, and not only by what the winners were told.
    pub async fn assert_that_all_got_their_orders(&self, sale: &Sale<'_>) {
        let order_ids = Vec::from_iter(self.payers().map(|(winner, _)| &winner.order_id));
        let paid = "SELECT FROM orders
                    WHERE id::text = ANY ($1) AND status = 'PAID' AND shipping_address IS NOT NULL";
        let paid = sale.app.postgres().await.query(paid, &[&order_ids]).await.unwrap();
        assert_eq!(paid.len(), order_ids.len(), "winners who paid in time lost their orders");
        assert_eq!(self.winners_who(|winner| !winner.heard_in_time()), 0, "winners heard too late");
        assert_eq!(self.cut_off.first(), None, "shoppers were cut off from their tickets");
        assert!(self.winners_who(|winner| winner.was_waitlisted) > 0, "no waitlist was served");
    }
}
