//! A merge takes effect once, however often it is asked for and wherever its consumer dies.

use redis::AsyncTypedCommands;

use super::{Lines, TwoCarts, consumer_done, with_products};
use crate::support::*;

// A is at the limit, so that the consumer also has units to give back.
const ACCOUNT: Lines = &[("A", 997)];
const GUEST: Lines = &[("A", 3), ("B", 1)];
const MERGED: Lines = &[("A", 999), ("B", 1)];
const LEFT_WITH_GUEST: Lines = &[("A", 1)];

#[tokio::test]
async fn many_accepts_and_many_deliveries_merge_once() {
    let app = with_products(TestApp::start().await).await;
    let second = app.start_instance().await;
    app.run_sql(
        "CREATE FUNCTION repeat() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             INSERT INTO outbox (route, is_event, body)
             SELECT NEW.route, NEW.is_event, NEW.body FROM generate_series(1, 20);
             RETURN NULL;
         END $$;
         CREATE TRIGGER repeat AFTER INSERT ON outbox FOR EACH ROW
         WHEN (NEW.route = 'merges' AND pg_trigger_depth() = 0) EXECUTE FUNCTION repeat()",
    )
    .await;
    let carts = TwoCarts::new(&app, ACCOUNT, GUEST).await;
    let tabs = [carts.customer.clone(), carts.customer.on(&second)];
    let offer = carts.start().await;

    for (mutation, account, guest) in
        [("cartMergeAccept", MERGED, LEFT_WITH_GUEST), ("cartMergeUndo", ACCOUNT, GUEST)]
    {
        let clicks = tabs.iter().cycle().take(10).map(|tab| tab.act_on(mutation, offer.id(), ""));
        assert!(
            in_parallel(clicks).await.iter().all(|answer| answer.user_error_codes().is_empty())
        );
        consumer_done(&app).await;
        carts.assert_hold(account, guest).await;
    }
    assert_eq!(app.count("SELECT count(*) FROM dead_letters").await, 0);
}

#[tokio::test]
async fn of_ten_customers_who_accept_the_same_guest_cart_one_gets_it() {
    let app = with_products(TestApp::start().await).await;
    let second = app.start_instance().await;
    let token = app.guest().fill_cart(GUEST).await["guestToken"].take();
    let customers = [&app.instance, &second].repeat(5).into_iter();
    let customers: Vec<_> =
        customers.map(|at| app.customer().with_guest_token(token.text()).on(at)).collect();
    let start = "mutation { cartMergeStart(mode: ASK) { cartMerge { id } } }";
    let offers = in_parallel(customers.iter().map(|one| one.call(start, json!({})))).await;

    let accepts = (customers.iter().zip(&offers))
        .map(|(customer, offer)| customer.act_on("cartMergeAccept", offer["cartMerge"].id(), ""));
    in_parallel(accepts).await;
    consumer_done(&app).await;

    let carts = in_parallel(customers.iter().map(Client::cart)).await;
    assert_eq!(carts.iter().flat_map(Json::quantities).collect::<Vec<_>>(), GUEST);
    assert_eq!(app.count("SELECT count(*) FROM cart_merges WHERE status = 'EXPIRED'").await, 9);
}

/// The point of a merge at which its instance is killed.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Death {
    BeforeTheMessageIsPublished,
    AfterTheMessageIsLost,
    BeforeRedisIsChanged,
    BetweenTheClaimAndTheCommit,
    BetweenTheCommitAndDroppingTheClaim,
    BeforeTheWorkIsMarkedDone,
    BeforeTheAcknowledgement,
}

/// These triggers make the consumer's two writes wait for a lock that the test can hold.
const PAUSES: &str = "
    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_advisory_xact_lock_shared(TG_ARGV[0]::bigint);
        RETURN NEW;
    END $$;
    CREATE TRIGGER applying BEFORE UPDATE ON cart_merges FOR EACH ROW
    WHEN (OLD.status = 'PENDING' AND NEW.status = 'APPLIED') EXECUTE FUNCTION pause(1);
    CREATE TRIGGER finishing BEFORE UPDATE ON cart_merges FOR EACH ROW
    WHEN (OLD.resend_at IS NOT NULL AND NEW.resend_at IS NULL) EXECUTE FUNCTION pause(2)";
const PAUSE_APPLYING: &str = "SELECT pg_advisory_lock(1)";
const PAUSE_FINISHING: &str = "SELECT pg_advisory_lock(2)";
const RESUME: &str = "SELECT pg_advisory_unlock_all()";
const PAUSED: &str =
    "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";

#[tokio::test]
async fn a_merge_and_its_undo_happen_once_wherever_the_consumer_dies() {
    use Death::*;
    let app = TestApp::builder().proxy(Server::Redis).proxy(Server::RabbitMq).start().await;
    let app = with_products(app).await;
    app.run_sql(PAUSES).await;
    let also_when_undoing = [BeforeRedisIsChanged, BeforeTheWorkIsMarkedDone];
    for death in [
        BeforeTheMessageIsPublished,
        AfterTheMessageIsLost,
        BeforeRedisIsChanged,
        BetweenTheClaimAndTheCommit,
        BetweenTheCommitAndDroppingTheClaim,
        BeforeTheWorkIsMarkedDone,
        BeforeTheAcknowledgement,
    ] {
        println!("dying {death:?}");
        let carts = TwoCarts::new(&app, ACCOUNT, GUEST).await;
        let offer = carts.start().await;

        die_during("cartMergeAccept", &carts, &offer, death).await;
        carts.assert_hold(MERGED, LEFT_WITH_GUEST).await;
        if also_when_undoing.contains(&death) {
            die_during("cartMergeUndo", &carts, &offer, death).await;
            carts.assert_hold(ACCOUNT, GUEST).await;
        }
    }
    assert_eq!(claims(&app).await, 0);
}

#[tokio::test]
async fn whoever_reads_that_a_merge_is_applied_sees_it_in_the_cart() {
    assert_cart_shows_merge_as_soon_as(async |customer, id| {
        customer.by_id("cartMerge", id, "status").await["status"] == "APPLIED"
    })
    .await;
}

#[tokio::test]
async fn whoever_lists_a_merge_as_undoable_sees_it_in_the_cart() {
    assert_cart_shows_merge_as_soon_as(async |customer, id| {
        customer.call("{ undoableCartMerges { id } }", json!({})).await == json!([{ "id": id }])
    })
    .await;
}

async fn assert_cart_shows_merge_as_soon_as(is_told: impl AsyncFn(&Client, &str) -> bool) {
    let app = with_products(TestApp::builder().proxy(Server::Redis).start().await).await;
    let redis = app.proxy(Server::Redis);
    let url = app.url(Server::Redis);
    let settings = [("REDIS_URL", url.as_str()), ("RUSHCART_ROLE", "api")];
    let reader = app.start_instance_with(&settings).await;
    app.run_sql(PAUSES).await;
    let carts = TwoCarts::new(&app, ACCOUNT, GUEST).await;
    let offer = carts.start().await;
    let customer = carts.customer.on(&reader);
    let postgres = app.postgres().await;
    postgres.batch_execute(PAUSE_APPLYING).await.unwrap();
    customer.act_on("cartMergeAccept", offer.id(), "").await.accepted();
    eventually_eq(async || app.count(&format!("SELECT count(*) {PAUSED}")).await, 1).await;

    // The consumer commits, and cannot reach the cache.
    redis.freeze();
    postgres.batch_execute(RESUME).await.unwrap();

    eventually("the merge to be applied", async || is_told(&customer, offer.id()).await).await;
    assert_eq!(customer.cart().await.quantities(), MERGED);
}

/// Asks for a step, kills the instance at the given point, and lets a new one finish the work.
async fn die_during(mutation: &str, carts: &TwoCarts<'_>, merge: &Value, death: Death) {
    let TwoCarts { app, customer, .. } = carts;
    let redis = app.proxy(Server::Redis);
    let rabbitmq = app.proxy(Server::RabbitMq);
    let postgres = app.postgres().await;
    let sql = async |statements: &str| postgres.batch_execute(statements).await.unwrap();
    let until = async |rows: &str, expected: i64| {
        let count = format!("SELECT count(*) {rows}");
        let count = async || postgres.query_one(&count, &[]).await.unwrap().get::<_, i64>(0);
        eventually_eq(count, expected).await;
    };
    let unfinished = "FROM cart_merges WHERE resend_at IS NOT NULL";

    until("FROM outbox", 0).await;
    match death {
        Death::BeforeTheMessageIsPublished | Death::AfterTheMessageIsLost => rabbitmq.cut(),
        Death::BeforeRedisIsChanged => redis.cut(),
        Death::BetweenTheClaimAndTheCommit | Death::BetweenTheCommitAndDroppingTheClaim => {
            sql(PAUSE_APPLYING).await;
        }
        Death::BeforeTheWorkIsMarkedDone | Death::BeforeTheAcknowledgement => {
            sql(PAUSE_FINISHING).await
        }
    }
    let document = format!("mutation {{ {mutation}(id: {}) {{ __typename }} }}", merge["id"]);
    let kill = async {
        until(unfinished, 1).await;
        match death {
            Death::BeforeTheMessageIsPublished => {}
            Death::AfterTheMessageIsLost => {
                sql("DELETE FROM outbox").await;
                sql("UPDATE cart_merges SET resend_at = now() WHERE resend_at > now()").await;
            }
            Death::BeforeRedisIsChanged => until("FROM outbox", 0).await,
            Death::BetweenTheClaimAndTheCommit | Death::BeforeTheWorkIsMarkedDone => {
                until(PAUSED, 1).await;
            }
            Death::BetweenTheCommitAndDroppingTheClaim => {
                until(PAUSED, 1).await;
                redis.cut();
                sql(RESUME).await;
                until("FROM cart_merges WHERE status = 'PENDING'", 0).await;
            }
            Death::BeforeTheAcknowledgement => {
                until(PAUSED, 1).await;
                rabbitmq.freeze();
                sql(RESUME).await;
                until(unfinished, 0).await;
            }
        }
        app.instance.kill().await;
    };
    let _ = tokio::join!(customer.try_send(&document, json!({})), kill);

    // Postgres would carry on with the dead instance's statement.
    sql(&format!("SELECT pg_terminate_backend(pid, 60000) {PAUSED}; {RESUME}")).await;
    let holds_a_claim =
        [Death::BetweenTheClaimAndTheCommit, Death::BetweenTheCommitAndDroppingTheClaim];
    assert_eq!(claims(app).await, usize::from(holds_a_claim.contains(&death)));
    for proxy in [redis, rabbitmq] {
        proxy.cut();
        proxy.restore();
    }
    app.instance.restart().await;
    until(unfinished, 0).await;
}

/// Counts the claims that merges have left in guest carts.
async fn claims(app: &TestApp) -> usize {
    let mut redis = app.redis().await;
    let mut claims = 0;
    for cart in app.redis_keys("*guest-cart:*}").await {
        let fields = redis.hkeys(cart).await.unwrap();
        claims += fields.iter().filter(|field| field.starts_with("claim:")).count();
    }
    claims
}
