//! Rate limits. To reach a high limit quickly, a test writes the number of uses into Redis.

use redis::AsyncTypedCommands;

use crate::support::*;

const OFFICE: &str = "198.51.100.7";
const HOME: &str = "203.0.113.9";
const TIME: &str = "{ serverTime }";

fn at(address: &str, client: Client) -> Client {
    client.at_address(address)
}

/// Sets the uses of one window, such as `sign_in:192.0.2.1`.
async fn set_uses(app: &TestApp, window: &str, uses: i64) {
    let key = format!("{}:v1:limit:{window}", app.namespace);
    app.redis().await.set_ex(key, uses, 60).await.unwrap();
}

/// Sets the uses of the only person who has a window of this limit. That window is named by a hash,
/// so it is the one whose name has neither the dots of an address nor an `@`.
async fn set_uses_of_the_person(app: &TestApp, limit: &str, uses: i64) {
    let mut keys = app.redis_keys(&format!("*:limit:{limit}:*")).await;
    keys.retain(|key| !key.contains(['.', '@']));
    set_uses(app, keys[0].split_once(":limit:").unwrap().1, uses).await;
}

async fn is_limited(client: &Client, document: &str) -> bool {
    let answer = client.send(document, json!({})).await;
    let Some(code) = answer.error_code() else { return false };
    assert_eq!(code, "RATE_LIMITED");
    let retry_after = answer.body["errors"][0]["extensions"]["retryAfterSeconds"].int();
    assert!((1..=60).contains(&retry_after));
    true
}

/// An instance learns that others have used up a leased limit when it next reports to Redis.
async fn assert_limited_within_a_lease(document: &str, client: impl Fn() -> Client) {
    for _ in 0..100 {
        if is_limited(&client(), document).await {
            return assert!(is_limited(&client(), document).await);
        }
    }
    panic!("more than a lease was let through");
}

/// Returns a `signUp` or `signIn` field.
fn authenticate(mutation: &str, email: &str, password: &str) -> String {
    format!(r#"{mutation}(email: "{email}", password: "{password}") {{ customer {{ id }} }}"#)
}

/// Returns a mutation that has this field under so many aliases.
fn repeated(field: &str, times: usize) -> String {
    format!("mutation {}", aliased(vec![field.to_owned(); times]))
}

#[tokio::test]
async fn guessing_a_password_is_limited_on_all_instances_without_locking_its_owner_out() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    app.password_customer("owner@example.com").await;
    let guess = authenticate("signIn", "OWNER@example.com", "a wrong guess");
    let right = repeated(&authenticate("signIn", "owner@example.com", PASSWORD), 1);
    let guesser = at(OFFICE, app.guest());

    assert!(!is_limited(&guesser, &repeated(&guess, 6)).await);
    assert!(!is_limited(&guesser.on(&second), &repeated(&guess, 4)).await);
    for _ in 0..50 {
        assert!(is_limited(&guesser, &right).await);
    }
    assert!(!is_limited(&at(HOME, app.guest()), &right).await);

    set_uses_of_the_person(&app, "sign_in", 49).await;
    assert!(!is_limited(&at("192.0.2.1", app.guest()), &right).await);
    assert!(is_limited(&at("192.0.2.2", app.guest()), &right).await);

    let colleague = repeated(&authenticate("signIn", "colleague@example.com", PASSWORD), 1);
    set_uses(&app, &format!("sign_in:{OFFICE}"), 299).await;
    assert!(!is_limited(&guesser, &colleague).await);
    assert!(is_limited(&guesser, &colleague).await);

    app.instance.terminate().await;
    assert_eq!(app.counted("rate_limited", "sign_in").await, 52);
}

#[tokio::test]
async fn sign_ups_new_guest_carts_and_seckill_buys_have_limits_of_their_own() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_products(&["MUG"]).await;
    let newcomer = || at(OFFICE, app.guest());

    let sign_up =
        || repeated(&authenticate("signUp", &(unique("a") + "@example.com"), PASSWORD), 1);
    assert!(!is_limited(&newcomer(), &sign_up()).await);
    set_uses(&app, &format!("sign_up:{OFFICE}"), 119).await;
    assert!(!is_limited(&newcomer(), &sign_up()).await);
    assert!(is_limited(&newcomer(), &sign_up()).await);

    let add = repeated(r#"cartLinesAdd(lines: [{ sku: "MUG" }]) { cart { guestToken } }"#, 1);
    let regular = newcomer();
    assert!(!is_limited(&regular, &add).await);
    set_uses(&app, &format!("new_guest_cart:{OFFICE}"), 599).await;
    assert!(!is_limited(&newcomer(), &add).await);
    assert!(is_limited(&newcomer(), &add).await);
    assert!(is_limited(&newcomer(), "mutation { cartCreate { __typename } }").await);
    assert!(!is_limited(&regular, &add).await);
    assert!(!is_limited(&at(HOME, app.guest()), &add).await);

    let sale = admin.create_seckill("MUG", 10).await;
    let buy = |times| repeated(&format!("seckillBuy(id: {}) {{ __typename }}", sale["id"]), times);
    let bot = at(OFFICE, app.customer());
    for _ in 0..3 {
        assert!(!is_limited(&bot, &buy(40)).await);
    }
    assert!(is_limited(&at(HOME, bot), &buy(1)).await);
    set_uses(&app, &format!("seckill_buy:{OFFICE}"), 12_000).await;
    assert_limited_within_a_lease(&buy(1), || at(OFFICE, app.customer())).await;
}

#[tokio::test]
async fn each_alias_counts_as_a_request_with_redis_or_without() {
    let app = TestApp::builder().proxy(Server::Redis).start().await;
    let fifty = aliased(vec!["serverTime".to_owned(); 50]);
    let use_up_a_customers_minute = async || {
        let customer = app.customer();
        for _ in 0..24 {
            assert!(!is_limited(&customer, &fifty).await);
        }
        assert!(is_limited(&customer, TIME).await);
        assert!(!is_limited(&app.customer(), TIME).await);
        customer
    };

    let customer = use_up_a_customers_minute().await;
    let mut redis = app.redis().await;
    for window in app.redis_keys("*:limit:*").await {
        assert!((0..=60).contains(&redis.ttl(&window).await.unwrap().raw()));
        redis.del(window).await.unwrap();
    }
    assert!(!is_limited(&customer, TIME).await);

    app.proxy(Server::Redis).cut();
    use_up_a_customers_minute().await;
}

#[tokio::test]
async fn most_requests_ask_redis_nothing_and_two_instances_pass_at_most_a_lease_too_many() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    let customer = app.customer();
    let ten = aliased(vec!["serverTime".to_owned(); 10]);
    let tabs = [customer.on(&second), customer];
    for tab in tabs.iter().cycle().take(10) {
        assert!(!is_limited(tab, &ten).await);
    }
    assert_eq!(app.redis_keys("*:limit:*").await, [""; 0]);

    let mut passed = 100;
    for tab in tabs.iter().cycle().take(150) {
        passed += if is_limited(tab, &ten).await { 0 } else { 10 };
    }

    assert!((1_140..=1_320).contains(&passed), "{passed} passed");
}

#[tokio::test]
async fn an_address_is_believed_only_from_a_trusted_proxy_and_ipv6_counts_by_network() {
    let app = TestApp::start().await;
    let exposed = app.start_instance_with(&[("RUSHCART_TRUSTED_PROXIES", "10.0.0.0/8")]).await;
    let use_up = async |client: Client, network: &str| {
        assert!(!is_limited(&client, TIME).await);
        set_uses(&app, &format!("request:{network}"), 60_000).await;
        assert_limited_within_a_lease(TIME, || client.clone()).await;
    };

    use_up(at(OFFICE, app.guest()), OFFICE).await;
    assert!(is_limited(&at(&format!("{HOME}, {OFFICE}"), app.customer()), TIME).await);
    assert!(!is_limited(&at(HOME, app.guest()), TIME).await);
    assert!(!is_limited(&at(OFFICE, app.admin().await), TIME).await);

    use_up(at("2001:db8:1:2::1", app.guest()), "2001:db8:1:2::").await;
    assert!(is_limited(&at("2001:db8:1:2:ffff::2", app.guest()), TIME).await);
    assert!(!is_limited(&at("2001:db8:1:3::1", app.guest()), TIME).await);

    use_up(at(HOME, app.guest().on(&exposed)), "127.0.0.1").await;
    assert!(is_limited(&at("192.0.2.1", app.guest().on(&exposed)), TIME).await);
}

#[tokio::test]
async fn made_up_api_keys_stop_reaching_postgres_and_a_real_one_goes_on_working() {
    let app = TestApp::start().await;
    let server = at(OFFICE, app.admin().await);
    let made_up = |n: u8| at(OFFICE, app.guest().with_bearer(&format!("rck_{n:042}A")));
    assert!(!is_limited(&server, TIME).await);
    assert_eq!(made_up(0).send(TIME, json!({})).await.error_code(), Some("UNAUTHENTICATED"));
    set_uses(&app, &format!("unknown_api_key:{OFFICE}"), 1_200).await;
    let before = app.statements("api_keys").await;

    for n in 1..=20 {
        assert!(is_limited(&made_up(n), TIME).await);
    }

    assert_eq!(app.statements("api_keys").await, before);
    assert!(!is_limited(&server, TIME).await);
}
