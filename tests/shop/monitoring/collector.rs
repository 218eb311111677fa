//! An OTLP/HTTP receiver on loopback, which keeps all that it is sent.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

/// The id of the span in which the caller of [`in_new_trace`] makes its requests.
pub const CALLERS_SPAN: &str = "00f067aa0ba902b7";

pub struct Collector {
    pub url: String,
    pub port: u16,
    exports: Arc<Mutex<Vec<Export>>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

/// One request to the collector.
#[derive(Clone)]
pub struct Export {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Collector {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let exports = Arc::<Mutex<Vec<Export>>>::default();
        let kept = exports.clone();
        let keep = move |uri: Uri, headers: HeaderMap, body: Bytes| {
            kept.lock().push(Export { path: uri.path().into(), headers, body });
            async {}
        };
        let server = axum::serve(listener, axum::Router::new().fallback(keep));
        Self {
            url: format!("http://{address}"),
            port: address.port(),
            exports,
            _server: AbortOnDropHandle::new(tokio::spawn(server.into_future())),
        }
    }

    /// Describes a shop that sends its spans here promptly, and as JSON.
    pub fn shop(&self) -> Builder {
        TestApp::builder()
            .set("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url)
            .set("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
            .set("OTEL_BSP_SCHEDULE_DELAY", "50")
    }

    pub fn exports(&self) -> Vec<Export> {
        self.exports.lock().clone()
    }

    /// Returns every byte of every body, as text.
    pub fn text(&self) -> String {
        self.exports().iter().map(|export| String::from_utf8_lossy(&export.body)).collect()
    }

    pub fn spans(&self) -> Vec<Value> {
        let spans_of = |export: &Export| {
            let body: Value = serde_json::from_slice(&export.body).unwrap();
            body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
        };
        self.exports().iter().flat_map(spans_of).collect()
    }

    /// Waits until the trace has a span with each of these names, and every span has its parent.
    pub async fn trace_with(&self, id: &str, names: &[&str]) -> Trace {
        eventually_some(&format!("a whole trace with {names:?}"), async || {
            let trace =
                Trace(self.spans().into_iter().filter(|span| span["traceId"] == id).collect());
            let has_parent =
                |span: &Value| span["parentSpanId"] == CALLERS_SPAN || trace.parent(span).is_some();
            let has_all = names.iter().all(|name| trace.named(name).next().is_some());
            let is_whole = trace.0.iter().all(has_parent);
            (has_all && is_whole).then_some(trace)
        })
        .await
    }
}

/// The spans of one trace.
pub struct Trace(pub Vec<Value>);

impl Trace {
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |span| span["name"] == name)
    }

    /// Returns the names of the spans from the request's down to each span with this name.
    pub fn paths_to(&self, name: &str) -> Vec<String> {
        self.named(name).map(|span| self.path_to(span)).collect()
    }

    fn path_to(&self, span: &Value) -> String {
        let name = span["name"].text();
        match self.parent(span) {
            Some(parent) => format!("{} > {name}", self.path_to(parent)),
            None => name.to_owned(),
        }
    }

    fn parent(&self, span: &Value) -> Option<&Value> {
        self.0.iter().find(|other| other["spanId"] == span["parentSpanId"])
    }
}

/// Returns the value of a span's attribute as text, which is empty if it has none.
pub fn attribute(span: &Value, key: &str) -> String {
    let found = span["attributes"].as_array().unwrap().iter().find(|pair| pair["key"] == key);
    let value = found.and_then(|pair| pair["value"].as_object()?.values().next());
    value.map(|value| value.to_string().trim_matches('"').to_owned()).unwrap_or_default()
}

/// A caller whose requests belong to a sampled trace.
pub struct Traced {
    pub client: Client,
    pub trace_id: String,
}

pub fn in_new_trace(client: &Client) -> Traced {
    let trace_id = format!("{:032x}", rand::random::<u128>());
    let client = client.with_header("traceparent", &format!("00-{trace_id}-{CALLERS_SPAN}-01"));
    Traced { client, trace_id }
}
