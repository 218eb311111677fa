//! The `OTEL_` variables, and collectors that fail.

use super::collector::{CALLERS_SPAN, Collector, Traced, attribute, in_new_trace};
use crate::support::*;

const TIME: &str = "{ serverTime }";

/// Serves one request on an instance of its own, and stops it.
async fn serve_once(app: &TestApp, caller: &Client, settings: &[(&str, &str)]) {
    let instance = app.start_instance_with(settings).await;
    caller.on(&instance).call(TIME, json!({})).await;
    assert!(instance.terminate().await.success());
}

#[tokio::test]
async fn spans_are_sent_as_protobuf_with_the_given_headers_and_are_flushed_at_shutdown() {
    let collector = Collector::start().await;
    let app = TestApp::builder()
        .set("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .set("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20key,x-team=shop")
        .set("OTEL_BSP_SCHEDULE_DELAY", "3600000")
        .start()
        .await;
    let Traced { client, trace_id } = in_new_trace(&app.guest());
    client.call(TIME, json!({})).await;
    assert!(collector.exports().is_empty());

    assert!(app.instance.terminate().await.success());

    let [export] = &collector.exports()[..] else { panic!("there was not one export") };
    assert_eq!(export.path, "/v1/traces");
    assert_eq!(export.headers["content-type"], "application/x-protobuf");
    assert_eq!(export.headers["authorization"], "Bearer key");
    assert_eq!(export.headers["x-team"], "shop");
    assert!(hex::encode(&export.body).contains(&trace_id));
    assert!(collector.text().contains("Query.serverTime"));
}

#[tokio::test]
async fn the_service_has_a_name_and_the_variables_for_traces_win() {
    let collector = Collector::start().await;
    let app = collector.shop().start().await;
    let own_url = format!("{}/own", collector.url);
    let in_attributes = ("OTEL_RESOURCE_ATTRIBUTES", "service.name=eu-shop");
    let for_traces = [
        in_attributes,
        ("OTEL_SERVICE_NAME", "till"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &own_url),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/json"),
    ];

    for (settings, path, name) in [
        (&[][..], "/v1/traces", "rushcart"),
        (&[in_attributes][..], "/v1/traces", "eu-shop"),
        (&for_traces[..], "/own", "till"),
    ] {
        serve_once(&app, &app.guest(), settings).await;
        let export = collector.exports().pop().unwrap();
        let body: Value = serde_json::from_slice(&export.body).unwrap();
        assert_eq!(export.path, path);
        assert_eq!(attribute(&body["resourceSpans"][0]["resource"], "service.name"), name);
    }
}

#[tokio::test]
async fn nothing_is_sent_while_traces_are_off_or_a_request_is_not_sampled() {
    let collector = Collector::start().await;
    let app = collector.shop().start().await;
    let Traced { client: sampled, trace_id } = in_new_trace(&app.guest());
    let unsampled = sampled.with_header("traceparent", &format!("00-{trace_id}-{CALLERS_SPAN}-00"));
    let only_callers =
        [("OTEL_TRACES_SAMPLER", "parentbased_traceidratio"), ("OTEL_TRACES_SAMPLER_ARG", "0")];

    serve_once(&app, &sampled, &[("OTEL_SDK_DISABLED", "TRUE")]).await;
    serve_once(&app, &sampled, &[("OTEL_TRACES_EXPORTER", "none")]).await;
    serve_once(&app, &sampled, &[("OTEL_TRACES_SAMPLER", "always_off")]).await;
    serve_once(&app, &unsampled, &[]).await;
    serve_once(&app, &app.guest(), &only_callers).await;
    assert_eq!(collector.text(), "");

    serve_once(&app, &sampled, &only_callers).await;
    assert!(collector.text().contains(&trace_id));

    assert!(app.instance.log().contains("sending traces"));
    let without_endpoint = app.start_instance_with(&[("OTEL_EXPORTER_OTLP_ENDPOINT", "")]).await;
    assert!(!without_endpoint.log().contains("sending traces"));
}

#[tokio::test]
async fn a_variable_that_cannot_be_followed_stops_the_start_and_is_named() {
    let collector = Collector::start().await;
    let shop = collector.shop().without_instance().await;
    let without_scheme = format!("user:secret@127.0.0.1:{}", collector.port);

    for (name, value, advice) in [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "use http/protobuf or http/json"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http", "use http/protobuf or http/json"),
        ("OTEL_TRACES_EXPORTER", "zipkin", "use otlp or none"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &without_scheme, "an http or https URL"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s", "a number of milliseconds"),
    ] {
        let serve = Process::spawn(shop.command(&["serve"]).env(name, value));
        let error = serve.output().await.failure();
        assert!(error.contains(&format!("{name}: ")) && error.contains(advice), "{error}");
        assert!(!error.contains("secret"), "{error}");
    }

    let check = Process::spawn(shop.command(&["check"]).env("OTEL_TRACES_EXPORTER", "zipkin"));
    assert!(check.output().await.stdout.contains("OTEL_TRACES_EXPORTER: zipkin is not supported"));
}

#[tokio::test]
async fn a_collector_that_is_down_or_hangs_holds_up_neither_purchases_nor_shutdown() {
    let collector = Collector::start().await;
    let link = Proxy::start(collector.port).await;
    // No export times out during the test, so a request or a shutdown that waited for one would hang.
    let app = (collector.shop())
        .set("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://127.0.0.1:{}", link.port()))
        .set("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
        .set("OTEL_BSP_MAX_QUEUE_SIZE", "64")
        .start()
        .await;
    app.admin().await.create_product("MUG", "9.50", 5000).await;
    let buy_until_logged = async |text: &str| {
        eventually(text, async || {
            assert_eq!(app.customer().buy(&[("MUG", 1)]).await["status"], "PAID");
            app.instance.log().contains(text)
        })
        .await;
    };

    link.cut();
    buy_until_logged("ExportError").await;

    link.restore();
    eventually("spans to arrive again", async || {
        app.guest().call(TIME, json!({})).await;
        collector.text().contains("Query.serverTime")
    })
    .await;

    link.freeze();
    for _ in 0..3 {
        assert_eq!(app.customer().buy(&[("MUG", 1)]).await["status"], "PAID");
    }
    buy_until_logged("SpanDroppingStarted").await;
    assert!(app.instance.terminate().await.success());
    assert!(app.instance.log().contains("stopping without sending the last spans"));
}
