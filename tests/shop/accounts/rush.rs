//! More passwords arrive than can be hashed. The benchmark `sign-ins` follows a rush to its end.

use std::cell::Cell;
use std::collections::BTreeSet;

use futures_util::future::join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use reqwest::{Method, StatusCode};

use super::EMAIL;
use crate::support::*;

/// No line for hashing has more places than this, on any machine.
const MOST_PLACES: usize = 256;

async fn send(client: &Client, mutation: &str, email: &str, password: &str) -> Response {
    let document = format!(
        "mutation($email: String!, $password: String!) {{
            {mutation}(email: $email, password: $password) {{ userErrors {{ code }} }} }}"
    );
    client.send(&document, json!({ "email": email, "password": password })).await
}

async fn sign_in_at_dashboard(client: &Client, email: &str) -> StatusCode {
    let form = [("email", email), ("password", PASSWORD)];
    client.request(Method::POST, "/admin/login").form(&form).send().await.unwrap().status()
}

/// Stalls every sign-in at its first query, so that those who have a place keep it.
async fn stall_sign_ins(app: &TestApp) -> impl Sized {
    let blocker = app.postgres().await;
    blocker.batch_execute("BEGIN; LOCK TABLE customers").await.unwrap();
    blocker
}

async fn was_counted(app: &TestApp, address: &str) -> bool {
    !app.redis_keys(&format!("*:limit:sign_*:{address}")).await.is_empty()
}

/// Runs `flood` until it has ended, which it must not do before `bystander` has.
async fn during<T>(flood: impl Future, bystander: impl Future<Output = T>) -> T {
    tokio::select! {
        _ = flood => panic!("the bystander waited behind the whole flood"),
        outcome = bystander => outcome,
    }
}

#[tokio::test]
async fn a_refusal_for_overload_counts_against_no_limit_and_says_when_to_come_back() {
    let app = TestApp::start().await;
    let _stall = stall_sign_ins(&app).await;
    let sign_in = async |number: usize| {
        let address = format!("10.0.{}.{}", number / 256, number % 256);
        let email = format!("{number}@example.com");
        let answer = send(&app.guest().at_address(&address), "signIn", &email, PASSWORD).await;
        (address, answer)
    };
    let mut crowd = FuturesUnordered::from_iter((0..MOST_PLACES + 100).map(sign_in));

    let refused: Vec<_> = crowd.by_ref().take(100).collect().await;
    let newcomer = app.guest().at_address("192.0.2.1");
    let sign_up = send(&newcomer, "signUp", EMAIL, PASSWORD).await;

    let mut waits = BTreeSet::new();
    for (address, answer) in refused.into_iter().chain([("192.0.2.1".into(), sign_up)]) {
        assert_eq!(answer.error_code(), Some("UNAVAILABLE"));
        assert!(!was_counted(&app, &address).await);
        waits.insert(answer.body["errors"][0]["extensions"]["retryAfterSeconds"].int());
    }
    assert!(waits.len() > 1, "all were told to come back at once: {waits:?}");
    eventually("the refusals to be counted", async || {
        app.counted("overload.shed", "password").await > 100
    })
    .await;
}

#[tokio::test]
async fn one_address_cannot_fill_the_queue() {
    let app = TestApp::start().await;
    let _stall = stall_sign_ins(&app).await;
    let flooder = app.guest();
    let sign_in =
        async |_| send(&flooder, "signIn", &(unique("a") + "@example.com"), PASSWORD).await;
    let mut flood = FuturesUnordered::from_iter((0..MOST_PLACES + 1).map(sign_in));
    let refused: Vec<_> = flood.by_ref().take(MOST_PLACES / 2).collect().await;
    assert!(refused.iter().all(|answer| answer.error_code() == Some("UNAVAILABLE")));

    let neighbour = app.guest().at_address("192.0.2.1");
    tokio::select! {
        answer = send(&neighbour, "signIn", EMAIL, PASSWORD) => panic!("refused: {answer:?}"),
        () = eventually("a place", async || was_counted(&app, "192.0.2.1").await) => {}
    }
}

#[tokio::test]
async fn staff_pass_a_full_line_of_customers() {
    let app = TestApp::start().await;
    app.run_with_input(&["admin", "create", ADMIN], PASSWORD).await.success();
    let is_full = Cell::new(false);
    let crowd = join_all((0..2 * MOST_PLACES).map(async |number| {
        let answer = send(&app.guest(), "signIn", &format!("{number}@example.com"), PASSWORD).await;
        is_full.set(is_full.get() || answer.error_code() == Some("UNAVAILABLE"));
    }));

    let staff = async {
        eventually("the line to be full", async || is_full.get()).await;
        sign_in_at_dashboard(&app.guest(), ADMIN).await
    };

    assert_eq!(during(crowd, staff).await, StatusCode::SEE_OTHER);
}

#[tokio::test]
async fn a_flood_at_the_dashboards_sign_in_keeps_no_customer_out() {
    let app = TestApp::start().await;
    app.password_customer(EMAIL).await;
    let is_full = Cell::new(false);
    let flood = join_all((0..2 * MOST_PLACES).map(async |number| {
        let status = sign_in_at_dashboard(&app.guest(), &format!("{number}@example.com")).await;
        is_full.set(is_full.get() || status == StatusCode::SERVICE_UNAVAILABLE);
    }));

    let customer = async {
        eventually("the line to be full", async || is_full.get()).await;
        app.guest().sign_in(EMAIL).await
    };

    during(flood, customer).await.accepted();
}

#[tokio::test]
async fn guesses_that_are_sent_at_once_are_limited_like_any_others() {
    let app = TestApp::start().await;
    app.password_customer(EMAIL).await;
    let guesser = app.guest();

    let answers = in_parallel((0..60).map(|_| send(&guesser, "signIn", EMAIL, "a guess"))).await;

    let judged = answers.iter().filter(|answer| answer.error_code().is_none());
    assert_eq!(judged.count(), 10);
}

#[tokio::test]
async fn retrying_through_an_outage_of_postgres_locks_nobody_out() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    app.password_customer(EMAIL).await;
    let owner = app.guest();
    let try_once = async || send(&owner, "signIn", EMAIL, PASSWORD).await;

    app.proxy(Server::Postgres).cut();
    for _ in 0..12 {
        assert_eq!(try_once().await.error_code(), Some("UNAVAILABLE"));
    }
    app.proxy(Server::Postgres).restore();

    let answer = eventually_some("Postgres to be back", async || {
        Some(try_once().await).filter(|answer| answer.error_code() != Some("UNAVAILABLE"))
    });
    answer.await.field().accepted();
}
