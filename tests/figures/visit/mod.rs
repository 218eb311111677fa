//! Plays the steps of a case as one visitor, and checks each answer.

mod commands;
mod dashboard;
mod graphql;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::rc::Rc;

use chrono::{TimeDelta, Utc};

pub use self::dashboard::Staff;
use crate::cases::{PRODUCTS, sku};
use crate::import;
use crate::request::{Connection, Request, address_of};
use crate::stage::Stage;
use crate::support::*;
use crate::table::{Action, Caller, Case, Operation, Step};

pub type Values = HashMap<String, String>;
/// An answer, which is an error if it is wrong.
type Answer = Result<String, String>;

#[derive(Clone)]
pub struct Visit<'a> {
    stage: &'a Stage,
    values: Values,
    jwt: String,
    /// Picks the product, the order and the customer that this visit takes from the shop's history.
    old: usize,
    stands_alone: bool,
    /// The session of a visit that has signed in to the dashboard itself.
    own_staff: Option<Rc<Staff>>,
    last_page: Option<Rc<Page>>,
}

impl<'a> Visit<'a> {
    pub fn new(stage: &'a Stage, case: &Case) -> Self {
        let mut visit = Self {
            stage,
            values: Values::new(),
            jwt: String::new(),
            old: rand::random_range(1..=stage.size.max(1)),
            stands_alone: case.stands_alone,
            own_staff: None,
            last_page: None,
        };
        visit.set("unique", unique("v"));
        visit.set("fresh", unique("f"));
        for value in &case.values {
            visit.set(value.name, visit.fill_in(value.text));
        }
        visit.jwt = stage.shop.app.customer_named(&visit.value("subject")).bearer().unwrap();
        visit
    }

    fn set(&mut self, name: &str, value: String) {
        self.values.insert(name.into(), value);
    }

    pub fn value(&self, name: &str) -> String {
        let kept = self.values.get(name).or_else(|| self.stage.shared.get(name));
        kept.cloned().unwrap_or_else(|| self.standard_value(name))
    }

    /// Every visit has these, as well as `$unique`, which is a word of its own, and `$fresh`, which is
    /// a new word in each step.
    fn standard_value(&self, name: &str) -> String {
        let old = self.old;
        match name {
            "subject" => self.value("unique"),
            "email" => format!("{}@example.com", self.value("unique")),
            "sku" => sku(address_of(&self.value("unique")).to_bits() as usize % PRODUCTS),
            "old" => old.to_string(),
            "oldSku" => import::sku(old - 1),
            "oldName" => import::name(old - 1),
            "oldSubject" => format!("old-{}", old.div_ceil(4)),
            "oldCode" => format!("OLD-{}", old.div_ceil(10)),
            "word" => import::WORDS[old % import::WORDS.len()].into(),
            "digits" => (old % 997).to_string(),
            "pastAt" => seconds_from_now(-1),
            "soonAt" => seconds_from_now(3),
            "tomorrowAt" => seconds_from_now(86_400),
            "nextWeekAt" => seconds_from_now(7 * 86_400),
            "lastMonth" => (Utc::now() - TimeDelta::days(30)).format("%FT%R").to_string(),
            "url" => self.stage.shop.app.instance.url(""),
            "beacon" => shared_beacon().url(),
            _ => panic!("no step has kept ${name}"),
        }
    }

    /// Replaces each `$name` by its value.
    fn fill_in(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |filled, part| {
            let name = leading_name(part);
            filled + &self.value(name) + &part[name.len()..]
        })
    }

    pub async fn play(
        &mut self,
        steps: &[Step],
        connection: &mut Connection,
    ) -> Result<(), String> {
        for step in steps {
            if step.waits {
                let is_right = async || self.take(step, connection).await.is_ok();
                eventually(&step.expected.concat(), is_right).await;
            } else {
                self.take(step, connection).await?;
            }
        }
        Ok(())
    }

    pub async fn take(&mut self, step: &Step, connection: &mut Connection) -> Answer {
        let answer = match &step.action {
            Action::Graphql(graphql) if graphql.operation == Operation::Subscription => {
                self.first_event(graphql).await
            }
            Action::Graphql(_) | Action::Webhook { .. } | Action::Stripe { .. } => {
                connection.send(&self.request(step)).await
            }
            Action::Fetch { caller, path } => {
                body_of(self.client(*caller).get(&self.fill_in(path)).await).await?
            }
            Action::Dashboard { path, deed } => self.on_dashboard(path, deed).await?,
            Action::Command(command) => self.run(command).await?,
            Action::Sql(statement) => self.keep_columns(statement).await,
        };
        self.check(step, &answer)?;
        self.set("fresh", unique("f"));
        Ok(answer)
    }

    fn check(&mut self, step: &Step, answer: &str) -> Result<(), String> {
        if let Action::Graphql(graphql) = &step.action {
            let field = graphql::accepted_field(graphql, answer).ok_or(answer)?;
            for kept in &step.kept {
                let value = field.pointer(kept.pointer).and_then(Value::as_str);
                let value = value.ok_or_else(|| format!("no {} in {answer}", kept.pointer))?;
                self.set(kept.name, value.into());
            }
        }
        let mut expected = step.expected.iter().map(|text| self.fill_in(text));
        match expected.find(|text| !answer.contains(text)) {
            Some(missing) => Err(format!("no {missing} in {answer:.1000}")),
            None => Ok(()),
        }
    }

    /// The request of a step that is a query, a mutation or a webhook.
    pub fn request(&self, step: &Step) -> Request {
        match &step.action {
            Action::Graphql(graphql) => self.graphql_request(graphql),
            Action::Webhook { event, data } => {
                let body = format!(r#"{{ "type": "{event}", "data": {} }}"#, self.fill_in(data));
                Request::webhook(&self.value("fresh"), &body)
            }
            Action::Stripe { event, object } => {
                let now = Utc::now().timestamp();
                let object = self.fill_in(object);
                Request::stripe(&format!(
                    r#"{{ "type": "{event}", "livemode": true, "created": {now}, "data": {{ "object": {object} }} }}"#
                ))
            }
            _ => panic!("this step is more than one request"),
        }
    }

    /// Returns the columns as one text.
    async fn keep_columns(&mut self, statement: &str) -> String {
        let row = self.stage.postgres.query_one(&self.fill_in(statement), &[]).await.unwrap();
        for (index, column) in row.columns().iter().enumerate() {
            self.set(column.name(), row.get(index));
        }
        Vec::from_iter((0..row.len()).map(|index| row.get::<_, &str>(index))).join(" ")
    }

    fn address(&self) -> Ipv4Addr {
        address_of(&self.value("unique"))
    }

    fn client(&self, caller: Caller) -> Client {
        let guest = self.stage.shop.app.guest().at_address(&self.address().to_string());
        self.bearer(caller).map_or(guest.clone(), |token| guest.with_bearer(token))
    }
}

fn leading_name(text: &str) -> &str {
    text.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap()
}

async fn body_of(response: reqwest::Response) -> Answer {
    let status = response.status();
    let body = response.text().await.unwrap();
    if status == 200 { Ok(body) } else { Err(format!("{status}: {body:.1000}")) }
}
