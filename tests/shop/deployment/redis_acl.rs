//! The Redis user that `docs/servers.md` describes, which may run nothing but what is listed.

use std::collections::BTreeSet;

use super::check::{assert_must_fix, to_fix};
use crate::{audit::assert_clean, structure::source::files_in, support::*};

/// Returns the rules of the `ACL SETUSER` in the docs that allow a command, such as `+get`.
fn documented_rules() -> Vec<String> {
    let (_, example) = include_str!("../../../docs/servers.md").split_once("ACL SETUSER").unwrap();
    let (example, _) = example.split_once("```").unwrap();
    example
        .split_whitespace()
        .filter(|word| word.starts_with('+'))
        .map(|rule| rule.replace('\\', ""))
        .collect()
}

/// Gives the shop's user these commands alone, and returns its URL.
async fn allow(shop: &Shop, rules: &[impl redis::ToRedisArgs]) -> String {
    let name = &shop.namespace;
    let mut set_user = redis::cmd("ACL");
    set_user.arg(("SETUSER", name, "reset", "on", ">password"));
    set_user.arg((format!("~{name}:*"), format!("&{name}:*"), rules));
    set_user.exec_async(&mut shop.redis().await).await.unwrap();
    let mut url = shop.url(Server::Redis);
    url.set_username(name).and(url.set_password(Some("password"))).unwrap();
    url.into()
}

async fn delete_user(shop: &Shop) {
    let mut delete = redis::cmd("ACL");
    delete.arg(("DELUSER", &shop.namespace)).exec_async(&mut shop.redis().await).await.unwrap();
}

#[tokio::test]
async fn the_documented_commands_are_enough_and_check_names_each_that_is_refused() {
    let app = TestApp::start().await;
    let rules = documented_rules();
    app.instance.terminate().await;

    // A hosted server refuses INFO and CONFIG.
    let url = allow(&app, &["+@all", "-@dangerous", "-@admin"]).await;
    let check = async || app.run(&["check", "--redis-url", &url]).await;
    let instance = app.start_instance_with(&[("REDIS_URL", &url)]).await;
    eventually("the note", async || instance.log().contains("the server refuses INFO")).await;
    assert!(!instance.log().contains("ERROR"), "{}", instance.log());
    let report = check().await.stdout;
    assert!(report.contains("refuses INFO") && report.contains("allows every command"), "{report}");

    allow(&app, &rules).await;
    instance.restart().await;
    let admin = app.admin().await.on(&instance);
    let guest = app.guest().on(&instance);
    admin.create_product("MUG", "1", 10).await;
    guest.fill_cart(&[("MUG", 1)]).await;
    guest.sign_up("shopper@example.com").await.accepted();
    guest.win(admin.create_seckill("MUG", 1).await.id()).await;
    assert!(check().await.stdout.contains("allows every command"));
    instance.terminate().await;

    let for_check = ["+evalsha", "+script|load", "+info"];
    allow(&app, &for_check).await;
    let report = check().await;
    let refused = to_fix(&report).into_iter().find(|line| line.starts_with("Allow these"));
    let (_, refused) = refused.unwrap().trim_end_matches('.').rsplit_once(": ").unwrap();
    let refused = refused.split(", ").map(|command| format!("+{}", command.to_lowercase()));
    let others = rules.iter().filter(|rule| !for_check.contains(&rule.as_str())).cloned();
    assert_eq!(BTreeSet::from_iter(refused), BTreeSet::from_iter(others));

    allow(&app, &["+@all", "-@scripting"]).await;
    assert_must_fix(&check().await, &["Allow EVALSHA and SCRIPT LOAD"]);
    delete_user(&app).await;
}

#[tokio::test]
async fn without_info_a_sale_sells_and_is_rebuilt() {
    let app = TestApp::builder().restricted_redis().start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "1", 10).await;
    let sale = admin.create_seckill("MUG", 2).await;
    app.customer().win(sale.id()).await;
    app.flush_redis().await;

    let buy = r#"mutation($id: ID!) { seckillBuy(id: $id) { userErrors { code } } }"#;
    let second = app.customer();
    let is_answered =
        async || second.send(buy, json!({ "id": sale.id() })).await.error_code().is_none();
    eventually("the sale to be rebuilt", is_answered).await;
    assert_eq!(app.customer().seckill_buy(sale.id()).await.user_error_codes(), ["SOLD_OUT"]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn without_info_an_old_snapshot_costs_no_waiter_their_place() {
    keeps_a_waiter_through_an_old_snapshot(TestApp::builder().restricted_redis()).await;
}

/// A primary gets older data in this way when it fails over to a replica that lags, and back.
#[tokio::test]
async fn an_old_snapshot_that_redis_loads_without_a_restart_costs_no_waiter_their_place() {
    keeps_a_waiter_through_an_old_snapshot(TestApp::builder()).await;
}

async fn keeps_a_waiter_through_an_old_snapshot(shop: Builder) {
    let app = shop.start().await;
    let admin = app.admin().await;
    let waiter = app.customer();
    let mut redis = app.redis().await;
    admin.create_product("MUG", "1", 10).await;
    let sale = admin.create_seckill("MUG", 1).await;
    app.customer().win(sale.id()).await;
    let state = app.redis_keys("*seckill*:state").await.remove(0);
    let keys = state.replace(":state", ":*");
    let copy = format!("{}:snapshot", app.namespace);
    let save = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
                    redis.call('HSET', ARGV[2], key, redis.call('DUMP', key)) end";
    redis::cmd("EVAL").arg((save, 0, &keys, &copy)).exec_async(&mut redis).await.unwrap();

    let ticket =
        waiter.act_on("seckillWaitlistJoin", sale.id(), "ticket { id }").await["ticket"].take();
    eventually_eq(async || app.count("SELECT count(*) FROM seckill_waiters").await, 1).await;
    let syncs = async || -> i64 {
        redis::Cmd::hget(&state, "syncs").query_async(&mut app.redis().await).await.unwrap()
    };
    let before = syncs().await;
    eventually("a second to pass", async || syncs().await > before + 1).await;
    let restore = "redis.call('DEL', unpack(redis.call('KEYS', ARGV[1])))
                   for _, key in ipairs(redis.call('HKEYS', ARGV[2])) do
                       redis.call('RESTORE', key, 0, redis.call('HGET', ARGV[2], key)) end";
    redis::cmd("EVAL").arg((restore, 0, &keys, &copy)).exec_async(&mut redis).await.unwrap();

    let place = async || waiter.by_id("seckillTicket", ticket.id(), "waitlistPosition").await;
    eventually_eq(place, json!({ "waitlistPosition": 1 })).await;
}

/// The commands of a pipeline are plain method calls, which this does not find.
#[test]
fn every_command_that_the_code_names_is_documented() {
    let rules = documented_rules();
    let mut named = BTreeSet::new();
    for file in files_in("src") {
        for opening in ["redis.call('", "redis.pcall('", "cmd(\"", "Cmd::"] {
            for rest in file.text.split(opening).skip(1) {
                let name = rest.split(['\'', '"', '(']).next().unwrap().to_lowercase();
                named.insert(
                    name.replace("_withscores", "").replace("rembyscore", "remrangebyscore"),
                );
            }
        }
    }
    assert!(named.len() > 30, "the search found only {named:?}");
    named.retain(|name| !rules.iter().any(|rule| rule[1..].split('|').next() == Some(name)));
    assert!(named.is_empty(), "add to docs/servers.md and to ops/checklist/redis.rs: {named:?}");
}

#[tokio::test]
async fn the_log_says_so_when_redis_comes_back_without_the_shops_user() {
    let app = TestApp::builder().proxy(Server::Redis).start().await;
    let redis = app.proxy(Server::Redis);
    let mut url = url::Url::parse(&allow(&app, &["+@all"]).await).unwrap();
    url.set_port(Some(redis.port())).unwrap();
    let instance = app.start_instance_with(&[("REDIS_URL", url.as_str())]).await;
    redis.cut();
    eventually("the outage", async || instance.log().contains("Redis is unavailable")).await;

    delete_user(&app).await;
    redis.restore();

    eventually("its new cause", async || instance.log().contains("WRONGPASS")).await;
}
