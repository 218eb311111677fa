//! Sends spans to a collector, over OTLP/HTTP.
//!
//! A span that ends joins a bounded queue, or is dropped if that is full. A thread of the SDK's
//! sends the queue in batches, so no request ever waits for the collector.

use std::{sync::OnceLock, time::Duration};

use anyhow::{Context, Result};
use opentelemetry::{KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SdkTracer, SdkTracerProvider},
};
use reqwest::{blocking::ClientBuilder, redirect};
use tokio::task::spawn_blocking;

use super::settings::Settings;
use crate::infra::trust::Trust;

/// How long shutdown waits for the collector to take the last spans.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub fn is_on() -> bool {
    tracer().is_some()
}

pub(super) fn tracer() -> Option<&'static SdkTracer> {
    TRACER.get()
}

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// Switches traces on for this process, if the environment asks for them. Call it before
    /// connecting to Postgres or building routes, which look at [`is_on`] only once.
    pub async fn start(trust: Trust) -> Result<Option<Self>> {
        let Some(settings) = Settings::from_env()? else { return Ok(None) };
        // A blocking HTTP client cannot be built on one of the runtime's own threads.
        let provider = spawn_blocking(move || provider(settings, &trust)).await??;
        TRACER.get_or_init(|| provider.tracer("rushcart"));
        tracing::info!("sending traces");
        Ok(Some(Self(provider)))
    }

    /// Sends the spans that still wait, and records no more.
    pub async fn stop(&self) {
        let provider = self.0.clone();
        let flushed = spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_TIMEOUT)).await;
        if let Ok(Err(error)) = flushed {
            tracing::warn!(%error, "stopping without sending the last spans");
        }
    }
}

fn provider(settings: Settings, trust: &Trust) -> Result<SdkTracerProvider> {
    let Settings { protocol, timeout, service_name } = settings;
    // A redirect could take the collector's key, which is in a header, to another host.
    let client = ClientBuilder::from(trust.http_builder()?)
        .timeout(timeout)
        .redirect(redirect::Policy::none())
        .build()?;
    let exporter = SpanExporter::builder()
        .with_http()
        .with_http_client(client)
        .with_protocol(protocol)
        .with_timeout(timeout)
        .build()
        .context("cannot send traces")?;
    let provider = SdkTracerProvider::builder().with_resource(resource(service_name));
    Ok(provider.with_batch_exporter(exporter).build())
}

/// Describes this process. Each source overrides those before it.
fn resource(service_name: Option<String>) -> Resource {
    Resource::builder_empty()
        .with_service_name("rushcart")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(service_name.map(|name| KeyValue::new("service.name", name)))
        .build()
}
