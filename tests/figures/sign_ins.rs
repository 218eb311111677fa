//! A crowd signs in with passwords just before a drop, while staff sign in and orders are paid.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::join_all;
use reqwest::{Method, StatusCode};
use tokio::time::sleep;

use crate::cases::sku;
use crate::deployment::{Deployment, conclude};
use crate::load;
use crate::payments::about_to_pay;
use crate::request::address_of;
use crate::size::scaled;
use crate::support::*;
use crate::timings::{Timings, meanwhile};

const ARRIVE_WITHIN: Duration = Duration::from_secs(3);
/// At this pace, one login stays within its 50 attempts a minute.
const STAFF_EVERY: Duration = Duration::from_secs(2);
const PAYMENTS_A_SECOND: u32 = 10;

const SIGN_IN: &str = "mutation($email: String!, $password: String!) {
    signIn(email: $email, password: $password) { userErrors { code } } }";

/// How one person's sign-in went.
struct Visit {
    took: Duration,
    refusals: usize,
    is_signed_in: bool,
}

pub async fn a_crowd_within_three_seconds() {
    for people in [1_500, 2_800] {
        rush_of(scaled(people)).await;
    }
}

async fn rush_of(people: usize) {
    let Deployment { app, receiver: _receiver } = Deployment::on_loopback().await;
    create_accounts(&app, people).await;
    app.run_with_input(&["admin", "create", ADMIN], PASSWORD).await.success();
    // This is enough for a rush in which ten people sign in a second.
    let payments = about_to_pay(&app, &sku(0), people).await;

    let began = Instant::now();
    let arrive = async |number: usize| {
        sleep(ARRIVE_WITHIN.mul_f64(number as f64 / people as f64)).await;
        sign_in(&app, &format!("{number}@example.com")).await
    };
    let crowd = join_all((0..people).map(arrive)).map(Rc::new).shared();
    let (visits, staff, payments) = tokio::join!(
        crowd.clone(),
        meanwhile(crowd.clone(), STAFF_EVERY, async || sign_in_as_staff(&app).await),
        load::steadily(&app, &payments, PAYMENTS_A_SECOND, crowd),
    );

    let locked_out = visits.iter().filter(|visit| !visit.is_signed_in).count();
    let refusals: usize = visits.iter().map(|visit| visit.refusals).sum();
    let waits = Timings::from(Vec::from_iter(visits.iter().map(|visit| visit.took)));
    println!("{people} people: {locked_out} locked out, and all done in {:.1?}", began.elapsed());
    println!("their waits, with {refusals} retries in all: {waits}");
    println!("staff sign-ins: {staff}");
    println!("payment webhooks: {}", payments.waits());
    assert_eq!(locked_out, 0);
    conclude(&app).await;
}

/// All accounts share one hash, since signing each up would take as long as the rush.
async fn create_accounts(app: &TestApp, count: usize) {
    app.password_customer("0@example.com").await;
    app.run_sql(&format!(
        "INSERT INTO customers (id, email, password_hash)
         SELECT gen_random_uuid(), number || '@example.com', password_hash
         FROM customers, generate_series(1, {count} - 1) AS number WHERE email = '0@example.com'"
    ))
    .await;
}

/// Signs in from an address of one's own, and retries when the shop says to.
async fn sign_in(app: &TestApp, email: &str) -> Visit {
    let client = app.guest().at_address(&address_of(email).to_string());
    let began = Instant::now();
    let mut refusals = 0;
    loop {
        let answer = client.send(SIGN_IN, json!({ "email": email, "password": PASSWORD })).await;
        if answer.error_code() != Some("UNAVAILABLE") {
            let is_signed_in = answer.body["data"]["signIn"]["userErrors"] == json!([]);
            return Visit { took: began.elapsed(), refusals, is_signed_in };
        }
        refusals += 1;
        let seconds = answer.body["errors"][0]["extensions"]["retryAfterSeconds"].as_u64();
        sleep(Duration::from_secs(seconds.unwrap_or(1))).await;
    }
}

async fn sign_in_as_staff(app: &TestApp) {
    let browser = app.guest().at_address(&address_of(&unique("staff")).to_string());
    let form = [("email", ADMIN), ("password", PASSWORD)];
    let answer = browser.request(Method::POST, "/admin/login").form(&form).send().await.unwrap();
    assert_eq!(answer.status(), StatusCode::SEE_OTHER);
}
