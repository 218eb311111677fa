//! Each limit in docs/limits.md that applies to sockets.

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::{metric, subscribe};
use crate::support::*;

async fn refusal(client: &Client) -> Option<u16> {
    match client.upgrade().await {
        Ok(_) => None,
        Err(Error::Http(response)) => Some(response.status().as_u16()),
        Err(error) => panic!("{error}"),
    }
}

#[tokio::test]
async fn sockets_are_bounded_in_all_and_for_each_address() {
    let app = TestApp::builder()
        .set("RUSHCART_MAX_SOCKETS", "20")
        .set("RUSHCART_RATE_LIMITS", "true")
        .set("RUSHCART_TRUSTED_PROXIES", "127.0.0.1")
        .start()
        .await;
    let from = |host: u8| app.guest().with_header("x-forwarded-for", &format!("192.0.2.{host}"));

    let mut open = vec![from(0).socket().await, from(0).socket().await];
    assert_eq!(refusal(&from(0)).await, Some(429));
    for host in 1..=18 {
        open.push(from(host).socket().await);
    }
    assert_eq!(refusal(&from(19)).await, Some(503));

    drop(open);
    eventually_eq(async || refusal(&from(0)).await, None).await;
}

#[tokio::test]
async fn subscriptions_are_bounded_in_all_and_for_each_address() {
    let app = TestApp::builder().set("RUSHCART_MAX_SOCKETS", "20").start().await;
    let admin = app.admin().await;
    let from = |host: u8| app.guest().at_address(&format!("192.0.2.{host}"));
    let watch = |id: u32| subscribe(&id.to_string(), "subscription { cartUpdated { version } }");
    let use_up_the_share_of = async |host: u8| {
        let mut socket = from(host).socket().await;
        for id in 0..10 {
            socket.send(watch(id)).await;
            assert_eq!(socket.receive().await.unwrap()["type"], "next");
        }
        socket
    };

    let mut open = vec![use_up_the_share_of(0).await];
    let mut second = from(0).socket().await;
    second.send(watch(0)).await;
    let refused = second.receive().await.unwrap()["payload"][0].take();
    assert_eq!(refused["extensions"]["code"], "RATE_LIMITED");
    assert_eq!(refused["message"], "This address already has 10 subscriptions running.");
    second.send(subscribe("query", "{ serverTime }")).await;
    assert_eq!(second.receive().await.unwrap()["type"], "next");

    for host in 1..10 {
        open.push(use_up_the_share_of(host).await);
    }
    assert_eq!([metric(&admin, "sockets").await, metric(&admin, "subscriptions").await], [11, 100]);
    let mut late = from(10).socket().await;
    late.send(watch(0)).await;
    assert_eq!(late.receive().await, Err(1013));
    for reason in ["address_full", "instance_full"] {
        let series = format!("subscriptions_refused_total{{reason=\"{reason}\"}}");
        assert_eq!(metric(&admin, &series).await, 1);
    }

    drop(open);
    eventually_eq(async || metric(&admin, "subscriptions").await, 0).await;
    use_up_the_share_of(0).await;
}

#[tokio::test]
async fn a_low_soft_limit_on_open_files_does_not_bound_the_sockets() {
    let shop = TestApp::builder().without_instance().await;
    let serve = shop.command(&["serve"]);
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -S -n 64 && exec "$0" serve"#]).arg(serve.get_program());
    limited.env_clear().envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let process = Process::spawn(&mut limited);
    let guest = Client::at(process.listening_address().await);

    let sockets = in_parallel((0..100).map(|_| guest.socket())).await;

    assert_eq!(sockets.len(), 100);
}

#[tokio::test]
async fn a_socket_runs_a_hundred_operations_at_once() {
    let app = TestApp::start().await;
    let mut socket = app.customer().socket().await;
    let watch = |id: u32| subscribe(&id.to_string(), "subscription { cartUpdated { version } }");
    for id in 0..100 {
        socket.send(watch(id)).await;
        assert_eq!(socket.receive().await.unwrap()["type"], "next");
    }
    socket.send(watch(100)).await;
    let refused = socket.receive().await.unwrap();
    assert!(refused["payload"][0]["message"].text().contains("100 operations"), "{refused}");

    socket.send(json!({ "type": "complete", "id": "0" })).await;
    socket.send(watch(100)).await;
    assert_eq!(socket.receive().await.unwrap()["type"], "next");
}

#[tokio::test]
async fn a_message_may_be_128_kibibytes_long() {
    let app = TestApp::start().await;
    let mut socket = app.guest().socket().await;
    let ping = r#"{ "type": "ping" }"#;
    let padded = |bytes: usize| Message::text(ping.to_owned() + &" ".repeat(bytes - ping.len()));

    socket.stream.send(padded(128 * 1024)).await.unwrap();
    assert_eq!(socket.receive().await, Ok(json!({ "type": "pong" })));
    socket.stream.send(padded(128 * 1024 + 1)).await.unwrap();
    assert_eq!(socket.receive().await, Err(1009));
}

#[tokio::test]
async fn a_client_that_stops_answering_pings_loses_its_place() {
    let builder = TestApp::builder().set("RUSHCART_MAX_SOCKETS", "2");
    let app = builder.set("RUSHCART_IDLE_TIMEOUT", "6s").start().await;
    // The client library answers pings only while the socket is being read.
    let _dead = app.guest().socket().await;
    let mut alive = app.guest().socket().await;

    for _ in 0..3 {
        let frame = in_time("a ping", alive.stream.next()).await;
        assert!(matches!(frame, Some(Ok(Message::Ping(_)))), "{frame:?}");
    }
    eventually_eq(async || refusal(&app.guest()).await, None).await;
}
