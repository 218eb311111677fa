//! A visit's queries, mutations and subscriptions.

use std::collections::BTreeSet;

use super::{Visit, leading_name};
use crate::request::Request;
use crate::support::*;
use crate::table::{Caller, Graphql, Operation};

impl Visit<'_> {
    pub(super) fn graphql_request(&self, graphql: &Graphql) -> Request {
        let body = json!({ "query": document(graphql), "variables": self.variables(graphql) });
        Request::post("/graphql", &self.headers(graphql.caller), &body.to_string())
    }

    /// Returns a subscription's first event, in the shape of a query's answer.
    pub(super) async fn first_event(&self, graphql: &Graphql) -> String {
        let client = self.client(graphql.caller);
        let mut events = client.subscribe(&document(graphql), self.variables(graphql)).await;
        json!({ "data": { graphql.root_field(): events.next().await } }).to_string()
    }

    fn variables(&self, graphql: &Graphql) -> Value {
        variable_names(graphql).into_iter().map(|name| (name, self.value(name))).collect()
    }

    fn headers(&self, caller: Caller) -> String {
        let mut headers = format!("X-Forwarded-For: {}", self.address());
        if let Some(token) = self.bearer(caller) {
            headers += &format!("\r\nAuthorization: Bearer {token}");
        }
        if let Some(token) = self.guest_token(caller) {
            headers += &format!("\r\nRushcart-Guest: {token}");
        }
        headers
    }

    pub(super) fn bearer(&self, caller: Caller) -> Option<&String> {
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
pub fn accepted_field(graphql: &Graphql, answer: &str) -> Option<Value> {
    let mut answer: Value = serde_json::from_str(answer).ok()?;
    let field = answer["data"][graphql.root_field()].take();
    let is_refused = field["userErrors"].get(0).is_some();
    (answer["errors"].is_null() && !field.is_null() && !is_refused).then_some(field)
}
