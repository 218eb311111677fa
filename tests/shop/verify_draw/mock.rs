//! A stand-in for a shop, which publishes whatever a test wants it to.

use axum::{Router, response::IntoResponse};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{drops::sha256, support::*};

const PAGE_SIZE: usize = 3;

pub struct Mock {
    pub url: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Mock {
    /// `answer` gets each request's variables.
    pub async fn start<R: IntoResponse>(
        answer: impl Fn(&Value) -> R + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::start_with(Router::new(), answer).await
    }

    /// Serves `routes` too, such as a draw's files.
    pub async fn start_with<R: IntoResponse>(
        routes: Router,
        answer: impl Fn(&Value) -> R + Clone + Send + Sync + 'static,
    ) -> Self {
        let handler = async move |axum::Json(body): axum::Json<Value>| {
            answer(&body["variables"]).into_response()
        };
        Self::serve(routes.fallback(handler)).await
    }

    pub async fn serve(routes: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = axum::serve(listener, routes).into_future();
        Self { url, _server: AbortOnDropHandle::new(tokio::spawn(server)) }
    }

    pub async fn verify(&self, flags: &[&str]) -> Output {
        super::verify(&self.url, &[&["the-sale"], flags].concat()).await
    }
}

/// Makes an honest draw without a beacon, of three shoes among eight entries that each ask for two. So the second
/// entry wins the one shoe that is left. The field `list` holds the entries in rank order.
pub fn draw(seed: &str) -> Value {
    let mut ids = Vec::from_iter((0..8).map(Uuid::from_u128));
    ids.sort_by_key(|id| sha256(&format!("{seed}:{id}")));
    let entry =
        |(index, id)| json!({ "entryId": id, "sku": "SHOE", "quantity": 2, "won": index < 2 });
    json!({
        "startsAt": seconds_from_now(-1),
        "seed": seed,
        "commitment": sha256(seed),
        "entryCount": 8,
        "items": [{ "sku": "SHOE", "quantity": 3 }],
        "list": Vec::from_iter(ids.iter().enumerate().map(entry)),
    })
}

/// Answers any of the command's queries. A cursor is an index into the list. If the draw has a field
/// `cursor`, every page ends with that one instead.
pub fn publish(draw: &Value, variables: &Value) -> axum::Json<Value> {
    let first = variables["after"].as_str().map_or(0, |after| after.parse().unwrap());
    let list = draw["list"].list();
    let end = first + PAGE_SIZE;
    let cursor = draw.get("cursor").cloned();
    let mut draw = draw.clone();
    draw["entries"] = json!({
        "nodes": Vec::from_iter(list.iter().take(end).skip(first)),
        "pageInfo": {
            "hasNextPage": cursor.is_some() || end < list.len(),
            "endCursor": cursor.unwrap_or(end.to_string().into()),
        },
    });
    let sale = json!({ "startsAt": draw["startsAt"], "stock": { "state": "LIVE" }, "draw": draw });
    axum::Json(json!({ "data": { "seckill": sale } }))
}
