//! Plays the steps of a case as one visitor, and checks each answer.

use std::collections::{BTreeSet, HashMap};

use crate::request::{Connection, Request, address_of};
use crate::stage::Stage;
use crate::support::*;
use crate::table::{Action, Caller, Case, Graphql, Operation, Step};

pub type Values = HashMap<&'static str, String>;

#[derive(Clone)]
pub struct Visit<'a> {
    stage: &'a Stage,
    values: Values,
    jwt: String,
}

impl<'a> Visit<'a> {
    pub fn new(stage: &'a Stage, case: &Case) -> Self {
        let name = unique("v");
        let values = Values::from([
            ("subject", name.clone()),
            ("email", format!("{name}@example.com")),
            // This stays the same for the whole visit, and `$fresh` is new in each step.
            ("unique", name),
            ("fresh", unique("f")),
            ("sku", stage.popular_sku()),
        ]);
        let mut visit = Self { stage, values, jwt: String::new() };
        for value in &case.values {
            visit.values.insert(value.name, visit.fill_in(value.text));
        }
        visit.jwt = stage.shop.app.customer_named(visit.value("subject")).bearer().unwrap();
        visit
    }

    pub fn value(&self, name: &str) -> &str {
        let value = self.values.get(name).or_else(|| self.stage.shared.get(name));
        value.unwrap_or_else(|| panic!("no step has kept ${name}"))
    }

    /// Replaces each `$name` by its value.
    fn fill_in(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |filled, part| {
            let name = leading_name(part);
            filled + self.value(name) + &part[name.len()..]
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

    /// Takes one step and returns its answer, which is an error if it is wrong.
    pub async fn take(
        &mut self,
        step: &Step,
        connection: &mut Connection,
    ) -> Result<String, String> {
        let answer = connection.send(&self.request(step)).await;
        self.values.insert("fresh", unique("f"));
        if let Action::Graphql(graphql) = &step.action {
            let field = accepted_field(graphql, &answer).ok_or_else(|| answer.clone())?;
            for kept in &step.kept {
                let value = field.pointer(kept.pointer).and_then(Value::as_str);
                let value = value.ok_or_else(|| format!("no {} in {answer}", kept.pointer))?;
                self.values.insert(kept.name, value.into());
            }
        }
        let mut expected = step.expected.iter().map(|text| self.fill_in(text));
        match expected.find(|text| !answer.contains(text)) {
            Some(missing) => Err(format!("no {missing} in {answer:.2000}")),
            None => Ok(answer),
        }
    }

    /// The request of a step that is a query, a mutation or a webhook.
    pub fn request(&self, step: &Step) -> Request {
        match &step.action {
            Action::Graphql(graphql) => {
                let body =
                    json!({ "query": document(graphql), "variables": self.variables(graphql) });
                Request::post("/graphql", &self.headers(graphql.caller), &body.to_string())
            }
            Action::Webhook { event, data } => {
                let body = format!(r#"{{ "type": "{event}", "data": {} }}"#, self.fill_in(data));
                Request::webhook(self.value("fresh"), &body)
            }
        }
    }

    fn variables(&self, graphql: &Graphql) -> Value {
        variable_names(graphql).into_iter().map(|name| (name, self.value(name))).collect()
    }

    fn headers(&self, caller: Caller) -> String {
        let mut headers = format!("X-Forwarded-For: {}", address_of(self.value("unique")));
        if let Some(token) = self.bearer(caller) {
            headers += &format!("\r\nAuthorization: Bearer {token}");
        }
        if let Some(token) = self.guest_token(caller) {
            headers += &format!("\r\nRushcart-Guest: {token}");
        }
        headers
    }

    fn bearer(&self, caller: Caller) -> Option<&String> {
        match caller {
            Caller::Guest => None,
            Caller::Customer => Some(self.values.get("accessToken").unwrap_or(&self.jwt)),
            Caller::Admin => Some(&self.stage.api_key),
        }
    }

    fn guest_token(&self, caller: Caller) -> Option<&String> {
        self.values.get("guestToken").filter(|_| caller != Caller::Admin)
    }
}

fn leading_name(text: &str) -> &str {
    text.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap()
}

fn variable_names(graphql: &Graphql) -> BTreeSet<&'static str> {
    graphql.field.split('$').skip(1).map(leading_name).collect()
}

fn document(graphql: &Graphql) -> String {
    let Graphql { operation, field, selection, .. } = graphql;
    let declare = |name: &str| {
        let types = [("Id", "ID"), ("At", "DateTime"), ("Amount", "Decimal"), ("", "String")];
        let (_, kind) = types.iter().find(|(ending, _)| name.ends_with(ending)).unwrap();
        format!("${name}: {kind}!")
    };
    let variables = match &Vec::from_iter(variable_names(graphql).into_iter().map(declare))[..] {
        [] => String::new(),
        declared => format!("({})", declared.join(", ")),
    };
    let selection = match (operation, *selection) {
        (Operation::Mutation, _) => format!("{{ {selection} userErrors {{ code message }} }}"),
        (_, "") => String::new(),
        _ => format!("{{ {selection} }}"),
    };
    format!("{operation}{variables} {{ {field} {selection} }}")
}

/// Returns the root field, unless it is null or the answer has an error of either kind.
fn accepted_field(graphql: &Graphql, answer: &str) -> Option<Value> {
    let mut answer: Value = serde_json::from_str(answer).ok()?;
    let field = answer["data"][graphql.root_field()].take();
    let is_refused = field["userErrors"].get(0).is_some();
    (answer["errors"].is_null() && !field.is_null() && !is_refused).then_some(field)
}
