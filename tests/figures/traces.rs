//! Measures what traces cost: the main cases with traces off, with few sampled, and with all.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;

use crate::cases::{Bench, Case};
use crate::deployment::{Deployment, conclude};
use crate::outcome::Outcome;
use crate::size::rounds;

/// The share of requests that are sampled, as `OTEL_TRACES_SAMPLER_ARG`. `None` is traces off.
const SHARES: [Option<&str>; 3] = [None, Some("0.01"), Some("1")];

/// The settings take turns in each round, so that a slow minute of the machine falls on all alike.
pub async fn off_sampled_and_on() {
    let collector = Collector::start();
    let bench = Bench::with_carts(Deployment::on_loopback().await.app, 5).await;
    let mut runs = vec![SHARES.map(|_| Vec::new()); Case::TOP.len()];
    for _ in 0..rounds() {
        for (column, share) in SHARES.into_iter().enumerate() {
            let settings = share.map(|share| collector.settings(share));
            let settings = settings.iter().flatten();
            let settings = settings.map(|&(name, value)| (name.to_owned(), value.to_owned()));
            bench.app.instance.restart_with(settings).await;
            collector.bytes.store(0, Relaxed);
            for (case, runs) in Case::TOP.iter().zip(&mut runs) {
                runs[column].push(bench.run(*case).await);
            }
            report_export(&bench, &collector, share).await;
        }
    }
    for (case, runs) in Case::TOP.iter().zip(runs) {
        let medians = runs.map(Outcome::median);
        for (share, outcome) in SHARES.iter().zip(&medians) {
            let of_off = outcome.rate() / medians[0].rate();
            let case = format!("{case:?}");
            println!("{case:16} {:4} {of_off:.2} of off: {outcome}", share.unwrap_or("off"));
        }
    }
    bench.app.instance.restart().await;
    conclude(&bench.app).await;
}

/// Stops the instance, and says what it exported. Spans that it dropped have cost it less.
async fn report_export(bench: &Bench, collector: &Collector, share: Option<&str>) {
    assert!(bench.app.instance.terminate().await.success());
    let bytes = collector.bytes.load(Relaxed);
    assert_eq!(bytes > 0, share.is_some(), "spans are sent if, and only if, traces are on");
    let has_dropped = bench.app.instance.log().contains("SpanDroppingStarted");
    let dropped = if has_dropped { "some" } else { "none" };
    println!("{:4}: {} KiB of spans, {dropped} dropped", share.unwrap_or("off"), bytes / 1024);
}

/// Counts the bytes that it is sent. It has a thread of its own, so that it never waits for the
/// code that measures.
struct Collector {
    url: String,
    bytes: Arc<AtomicUsize>,
}

impl Collector {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let bytes = Arc::<AtomicUsize>::default();
        let counted = bytes.clone();
        let count = move |body: Bytes| {
            counted.fetch_add(body.len(), Relaxed);
            async {}
        };
        let routes = axum::Router::new().fallback(count).layer(DefaultBodyLimit::disable());
        thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await
            })
        });
        Self { url, bytes }
    }

    fn settings<'a>(&'a self, share: &'a str) -> [(&'static str, &'a str); 3] {
        [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url),
            ("OTEL_TRACES_SAMPLER", "parentbased_traceidratio"),
            ("OTEL_TRACES_SAMPLER_ARG", share),
        ]
    }
}
