//! What a crowd that loses a seckill costs Postgres, when none of its sessions is cached.

use futures_util::{StreamExt, stream};
use redis::AsyncTypedCommands;

use crate::cases::{BUY, SOLD_OUT, sku};
use crate::deployment::Deployment;
use crate::load;
use crate::request::{Request, address_of};
use crate::size::scaled;
use crate::support::*;

pub async fn three_hundred_with_password_sessions() {
    let shop = Deployment::on_loopback().await;
    let app = &shop.app;
    let sign_up = async |number| {
        let email = format!("loser{number}@example.com");
        let loser = app.guest().with_header("x-forwarded-for", &address_of(&email).to_string());
        loser.sign_up(&email).await.accepted();
        loser
    };
    let losers: Vec<_> = stream::iter(0..scaled(300)).map(sign_up).buffered(8).collect().await;
    let sale = app.admin().await.create_seckill(&sku(0), 1).await;
    app.customer().win(sale.id()).await;
    shop.settle().await;
    let attempt =
        |loser: &Client| Request::new(loser, BUY, json!({ "id": sale.id() }), &[SOLD_OUT]);

    // A new process has no session in its memory. Losers with JWTs then make it load the sale.
    app.instance.terminate().await;
    app.instance.restart().await;
    load::once(app, &Vec::from_iter(losers.iter().map(|_| attempt(&app.customer())))).await;
    let cached = app.redis_keys("*session*").await;
    assert!(!cached.is_empty(), "sessions are cached under some other name");
    app.redis().await.del(cached).await.unwrap();

    let attempts = Vec::from_iter(losers.iter().map(attempt));
    let all_before = app.statements("").await;
    let of_sessions_before = app.statements("sessions").await;
    let outcome = load::once(app, &attempts).await;
    let all = app.statements("").await - all_before;
    let of_sessions = app.statements("sessions").await - of_sessions_before;

    println!("{} losers: {all} statements in all, {of_sessions} of them on sessions", losers.len());
    println!("{outcome}");
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 1);
}
