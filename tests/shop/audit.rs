//! `rushcart audit`: quiet about a sound shop, however busy, and loud about each thing it checks.

use std::collections::BTreeSet;

use redis::AsyncTypedCommands;

use crate::support::*;

/// Waits for work in flight to finish, and expects the audit to find nothing.
pub async fn assert_clean(app: &TestApp) {
    let output = app.run(&["audit", "--patience", "60s"]).await;
    assert_eq!(output.stdout, "The audit is clean.\n", "{}", output.stderr);
    output.success();
}

/// Returns the names of the checks that fail at once, in alphabetical order, and all that was printed.
pub async fn complaints(app: &TestApp) -> (String, String) {
    let output = app.run(&["audit", "--json", "--patience", "0s"]).await;
    let found: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    let checks: BTreeSet<_> = found.list().iter().map(|one| one["check"].text()).collect();
    assert_eq!(output.status.code(), Some((!checks.is_empty()).into()));
    (Vec::from_iter(checks).join(" "), output.stdout)
}

/// A shop, and the ids of its paid order, its unpaid order, its sale and the order won in that.
struct Scene {
    app: TestApp,
    paid: String,
    unpaid: String,
    sale: String,
    won: String,
}

/// Makes a little of everything, and then stops the shop, so that no worker repairs any damage.
async fn scene() -> Scene {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let customer = app.customer();
    admin.create_product("MUG", "9.50", 10).await;
    admin.create_product("CONSOLE", "499", 10).await;
    let paid = customer.place_order(&[("MUG", 2)]).await.id().to_owned();
    customer.order_pay_sandbox(&paid).await.accepted();
    let unpaid = customer.place_order(&[("MUG", 3)]).await.id().to_owned();
    let sale = admin.create_seckill("CONSOLE", 5).await.id().to_owned();
    let won = customer.win(&sale).await["order"].id().to_owned();
    customer.fill_cart(&[("MUG", 1)]).await;
    assert_clean(&app).await;
    app.instance.terminate().await;
    Scene { app, paid, unpaid, sale, won }
}

/// A change to some rows, how to undo it, and what the audit must say of it.
struct Damage<'a> {
    table: &'a str,
    /// The `WHERE` clause that finds the rows.
    rows: &'a str,
    change: &'a str,
    repair: &'a str,
    /// The only checks that may fail, in alphabetical order.
    check: &'a str,
    /// Text that the audit's report must contain.
    subject: &'a str,
}

const EVERY_ROW: &str = "";

#[tokio::test]
async fn each_kind_of_damage_in_postgres_is_named() {
    let Scene { app, paid, unpaid, sale, won } = scene().await;
    app.flush_redis().await;
    let postgres = app.postgres().await;
    let mug = "WHERE sku = 'MUG'";
    let unpaid_order = &format!("WHERE id = '{unpaid}'");
    let unpaid_timeline = &format!("WHERE order_id = '{unpaid}'");
    let to_unpaid = &format!("order_id = '{unpaid}'");
    let to_paid = &format!("order_id = '{paid}'");
    let to_won = &format!("order_id = '{won}'");

    let all_damage = [
        Damage {
            table: "products",
            rows: mug,
            change: "on_hand = 9",
            repair: "on_hand = 8",
            check: "on-hand",
            subject: "MUG",
        },
        Damage {
            table: "products",
            rows: mug,
            change: "reserved = 2",
            repair: "reserved = 3",
            check: "reserved",
            subject: "MUG",
        },
        Damage {
            table: "orders",
            rows: unpaid_order,
            change: "total = 1",
            repair: "total = 2850",
            check: "order-total",
            subject: &unpaid,
        },
        Damage {
            table: "orders",
            rows: unpaid_order,
            change: r#"adjustments = '[{"amount": 5}]'"#,
            repair: "adjustments = '[]'",
            check: "order-total",
            subject: &unpaid,
        },
        Damage {
            table: "order_timeline",
            rows: unpaid_timeline,
            change: "event = 'PAID'",
            repair: "event = 'CREATED'",
            check: "event timeline",
            subject: &unpaid,
        },
        Damage {
            table: "payments",
            rows: EVERY_ROW,
            change: "amount = '18.99'",
            repair: "amount = '19.00'",
            check: "payment",
            subject: &paid,
        },
        Damage {
            table: "payments",
            rows: EVERY_ROW,
            change: "currency = 'EUR'",
            repair: "currency = 'USD'",
            check: "payment",
            subject: &paid,
        },
        Damage {
            table: "payments",
            rows: EVERY_ROW,
            change: to_unpaid,
            repair: to_paid,
            check: "payment",
            subject: &unpaid,
        },
        Damage {
            table: "seckill_items",
            rows: EVERY_ROW,
            change: "sold = 1",
            repair: "sold = 0",
            check: "sale-total",
            subject: &sale,
        },
        Damage {
            table: "seckill_wins",
            rows: EVERY_ROW,
            change: "quantity = 2",
            repair: "quantity = 1",
            check: "winner",
            subject: &won,
        },
        Damage {
            table: "seckill_wins",
            rows: EVERY_ROW,
            change: to_paid,
            repair: to_won,
            check: "winner",
            subject: &won,
        },
        Damage {
            table: "orders",
            rows: unpaid_order,
            change: "expires_at = now()",
            repair: "expires_at = now() + '1 hour'",
            check: "expiry",
            subject: &unpaid,
        },
        Damage {
            table: "seckills",
            rows: EVERY_ROW,
            change: "stopped = true",
            repair: "stopped = false",
            check: "sale-close",
            subject: &sale,
        },
    ];
    for Damage { table, rows, change, repair, check, subject } in all_damage {
        postgres.batch_execute(&format!("UPDATE {table} SET {change} {rows}")).await.unwrap();
        let (checks, printed) = complaints(&app).await;
        // Redis is empty, and so lacks the sale.
        let others = Vec::from_iter(checks.split(' ').filter(|name| *name != "sale-copy"));
        assert_eq!(others.join(" "), check, "{change}: {printed}");
        assert!(printed.contains(subject), "{change}: {printed}");
        postgres.batch_execute(&format!("UPDATE {table} SET {repair} {rows}")).await.unwrap();
    }

    let stuck_merge = "INSERT INTO cart_merges (id, customer_id, guest_id, guest_version,
            guest_lines, mode, automatic, status, strategy, account_lines, steps, resend_at)
        SELECT id, id, '', 1, '[]', 'ASK', false, 'PENDING', 'SUM', '[]', '[]', now() FROM customers";
    postgres.batch_execute(stuck_merge).await.unwrap();
    let output = app.run(&["audit", "--patience", "300ms"]).await;
    let checks = Vec::from_iter(output.stdout.lines().filter_map(|line| line.split(':').next()));
    assert_eq!(checks, ["merge", "sale-copy"]);
    assert!(output.failure().contains("violations found: 2"));
}

#[tokio::test]
async fn each_kind_of_damage_in_redis_is_named() {
    let Scene { app, won, .. } = scene().await;
    let mut redis = app.redis().await;
    let key = async |pattern| app.redis_keys(pattern).await.pop().unwrap();
    let state = key("*seckill*:state").await;
    let tickets = key("*seckill*:tickets").await;
    let (winner, ticket) = redis.hgetall(&tickets).await.unwrap().into_iter().next().unwrap();
    let other_id = uuid::Uuid::new_v4().to_string();

    for (key, field, damage, expected) in [
        (&state, "admitted", "0", "not the sum of its tickets"),
        (&state, "total", "6", "another `total`"),
        (&state, "paused", "1", "another `paused`"),
        (&state, "epoch", &other_id, "lacks its present epoch"),
        (&tickets, &winner, &ticket.replace("CONFIRMED", "QUEUED"), "is still queued"),
        (&tickets, &winner, &ticket.replace(&won, &other_id), "has no order"),
        (&tickets, &winner, &ticket.replace(&won, &other_id), "has no ticket"),
    ] {
        let sound = redis.hget(key, field).await.unwrap().unwrap();
        redis.hset(key, field, damage).await.unwrap();
        let (_, printed) = complaints(&app).await;
        assert!(printed.contains(expected), "{field}: {printed}");
        redis.hset(key, field, sound).await.unwrap();
    }
    assert_eq!(complaints(&app).await.0, "");

    for pattern in ["*product:MUG}", "*cache:{cart:*}"] {
        let key = key(pattern).await;
        let entry = redis.get(&key).await.unwrap().unwrap();
        redis.set(&key, entry.replace("Product MUG", "Another")).await.unwrap();
    }
    assert_eq!(complaints(&app).await.0, "cart-copy product-copy");
}

#[tokio::test]
async fn work_in_flight_is_given_time_to_finish() {
    let app = TestApp::builder().proxy(Server::RabbitMq).start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", 10).await;
    let sale = admin.create_seckill("CONSOLE", 5).await;
    app.proxy(Server::RabbitMq).freeze();
    app.customer().seckill_buy(sale.id()).await.accepted();
    eventually_eq(async || complaints(&app).await.0, "ticket").await;

    let rounds = async || app.statements("FROM seckills\nWHERE NOT closed AND").await;
    let before = rounds().await;
    let restore_meanwhile = async {
        eventually("the audit to look again", async || rounds().await >= before + 2).await;
        app.proxy(Server::RabbitMq).restore();
    };
    tokio::join!(assert_clean(&app), restore_meanwhile);
}
