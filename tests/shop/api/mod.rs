//! The API as a whole: how requests reach the schema, who may call what, and what is refused.

mod access;
mod arbitrary;
mod browsers;
mod costs;
mod execution;
mod http;
mod limits;
mod pages;
mod probes;
mod pushes;
mod sharing;
mod socket_limits;
mod sockets;
mod waiting_subscriptions;

use reqwest::{Method, RequestBuilder};

use crate::support::{Client, Json, Response, Value, json};

fn post(client: &Client) -> RequestBuilder {
    client.request(Method::POST, "/graphql")
}

/// Sends a request that was built by hand, and reads its JSON answer.
async fn answer(request: RequestBuilder) -> Response {
    let response = request.send().await.unwrap();
    let status = response.status();
    let headers = response.headers().clone();
    Response { status, headers, body: response.json().await.unwrap() }
}

/// Asserts that a request was turned away before it ran, with a message that contains `reason`.
#[track_caller]
fn assert_rejected(response: &Response, reason: &str) {
    let body = &response.body;
    assert_eq!(response.error_code(), Some("BAD_REQUEST"), "expected {reason:?} in {body}");
    assert!(body["errors"][0]["message"].text().contains(reason), "expected {reason:?} in {body}");
    assert!(body.get("data").is_none(), "{body}");
}

/// The socket message that starts an operation.
fn subscribe(id: &str, document: &str) -> Value {
    json!({ "type": "subscribe", "id": id, "payload": { "query": document } })
}

/// Reads one series of the instance's metrics, such as `sockets`.
async fn metric(admin: &Client, series: &str) -> i64 {
    let metrics = admin.get("/metrics").await.text().await.unwrap();
    let prefix = format!("rushcart_{series} ");
    metrics.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse().unwrap()
}

/// Every type of the schema, from introspection.
struct Types(Value);

impl Types {
    async fn of(client: &Client) -> Self {
        let document = "{ __schema { types { name kind enumValues { name }
                fields { name type { ...Type } args { name type { ...Type } } }
                inputFields { name type { ...Type } } } } }
            fragment Type on __Type {
                kind name ofType { kind name ofType { kind name ofType { kind name } } } }";
        Self(client.call(document, json!({})).await["types"].take())
    }

    fn all(&self) -> &[Value] {
        self.0.list()
    }

    /// The type that `reference` names, under any list and non-null wrappers.
    fn resolve(&self, reference: &Value) -> &Value {
        match reference["name"].as_str() {
            Some(name) => self.named(name),
            None => self.resolve(&reference["ofType"]),
        }
    }

    fn named(&self, name: &str) -> &Value {
        self.all().iter().find(|kind| kind["name"] == name).unwrap()
    }

    /// The fields of `Query`, `Mutation` or `Subscription`.
    fn fields(&self, root: &str) -> &[Value] {
        self.named(root)["fields"].list()
    }
}
