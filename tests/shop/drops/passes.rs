//! Passes, early access, and one ticket a person.

use super::*;

fn pass_required(mut terms: Value) -> Value {
    terms["passRequired"] = true.into();
    terms
}

#[tokio::test]
async fn a_bad_pass_is_refused_with_its_cause_and_a_good_one_may_name_the_buyer_either_way() {
    let sale = TestSale::start(&[5], pass_required(json!({}))).await;
    let buyer = sale.app.customer_named("member 7");
    let other = sale.app.customer();
    let signed = async |changes| Value::from(sale.pass(&buyer, changes).await);

    for (pass, cause) in [
        (Value::Null, "needs a pass"),
        ("nonsense".into(), "not a JWT"),
        ("x".repeat(5_000).into(), "longer than"),
        (buyer.bearer().into(), "signature"),
        (signed(json!({ "aud": uuid::Uuid::new_v4() })).await, "another sale"),
        (signed(json!({ "aud": null })).await, "another sale"),
        (sale.pass(&other, json!({})).await.into(), "another customer"),
        (signed(json!({ "exp": chrono::Utc::now().timestamp() - 2 })).await, "expired"),
        (signed(json!({ "exp": null })).await, "needs an exp"),
        (signed(json!({ "person": 7 })).await, "person must be text"),
        (signed(json!({ "nbf": chrono::Utc::now().timestamp() + 600 })).await, "not valid yet"),
        (signed(json!({ "nbf": "tomorrow" })).await, "nbf must be in seconds"),
        (signed(json!({ "earlyAccess": "false" })).await, "earlyAccess must be true or false"),
    ] {
        for mutation in ["seckillBuy", "seckillWaitlistJoin"] {
            let answer = sale.ask(&buyer, mutation, json!({ "pass": pass })).await;
            assert_eq!(faults(&answer), ["NOT_ELIGIBLE pass"], "{cause}");
            assert!(answer["userErrors"][0]["message"].text().contains(cause), "{cause}: {answer}");
        }
    }
    assert_eq!(sale.each_item("available").await, [5]);

    let by_subject = signed(json!({ "sub": "member 7" })).await;
    let by_id = sale.pass(&other, json!({})).await;
    sale.ask(&buyer, "seckillBuy", json!({ "pass": by_subject })).await.accepted();
    sale.ask(&other, "seckillBuy", json!({ "pass": by_id })).await.accepted();
    let as_bearer =
        sale.app.guest().with_bearer(&by_id).send("{ orders { nodes { id } } }", json!({})).await;
    assert_eq!(as_bearer.error_code(), Some("UNAUTHENTICATED"));
}

#[tokio::test]
async fn ten_accounts_of_one_person_get_one_ticket_also_after_redis_is_lost() {
    for (terms, mutation) in [(json!({}), "seckillBuy"), (draw_terms(), "seckillEnter")] {
        let sale = TestSale::start(&[10], pass_required(terms)).await;
        let as_person = async |person: &str, mutation| {
            let account = sale.app.customer();
            let pass = sale.pass(&account, json!({ "person": person })).await;
            sale.ask(&account, mutation, json!({ "pass": pass })).await
        };

        let answers = in_parallel((0..10).map(|_| as_person("+44 7700 900123", mutation))).await;

        let refused = Vec::from_iter(answers.iter().filter(|answer| answer["ticket"].is_null()));
        assert_eq!(refused.len(), 9);
        assert!(refused.iter().all(|answer| answer.user_error_codes() == ["ALREADY_PARTICIPATED"]));
        if mutation == "seckillEnter" {
            sale.draw().await;
        }
        eventually_eq(async || sale.app.count("SELECT count(*) FROM orders").await, 1).await;
        sale.app.flush_redis().await;
        assert_eq!(
            as_person("+44 7700 900123", "seckillBuy").await.user_error_codes(),
            ["ALREADY_PARTICIPATED"]
        );
        as_person("+44 7700 900124", "seckillBuy").await.accepted();
        assert_clean(&sale.app).await;
        let readable =
            "SELECT count(*) FROM seckill_wins WHERE person IS NULL OR person LIKE '%7700 900%'";
        assert_eq!(sale.app.count(readable).await, 0);
    }
}

#[tokio::test]
async fn a_rejected_ticket_frees_its_person() {
    for (terms, join, leave) in [
        (json!({}), "seckillWaitlistJoin", "seckillWaitlistLeave"),
        (draw_terms(), "seckillEnter", "seckillWithdraw"),
    ] {
        let sale = TestSale::start(&[1], pass_required(terms)).await;
        let [stranger, first, second] = [(); 3].map(|()| sale.app.customer());
        let join_as = async |account, person: &str| {
            let pass = sale.pass(account, json!({ "person": person })).await;
            sale.ask(account, join, json!({ "pass": pass })).await
        };
        join_as(&stranger, "b").await.accepted();
        join_as(&first, "a").await.accepted();
        assert_eq!(join_as(&second, "a").await.user_error_codes(), ["ALREADY_PARTICIPATED"]);

        sale.ask(&first, leave, json!({})).await.accepted();

        join_as(&second, "a").await.accepted();
        assert_eq!(join_as(&first, "a").await.user_error_codes(), ["ALREADY_PARTICIPATED"]);
        assert_clean(&sale.app).await;
    }
}

#[tokio::test]
async fn members_buy_from_early_access_and_everybody_else_from_the_start() {
    let terms =
        json!({ "earlyAccessAt": seconds_from_now(600), "startsAt": seconds_from_now(900) });
    let sale = TestSale::start(&[5], terms).await;
    let [member, same_person, stranger] = [(); 3].map(|()| sale.app.customer());
    let buy_with_pass = async |buyer, changes| {
        sale.ask(buyer, "seckillBuy", json!({ "pass": sale.pass(buyer, changes).await })).await
    };
    assert_eq!(buy_with_pass(&member, json!({})).await.user_error_codes(), ["NOT_STARTED"]);

    sale.update(json!({ "earlyAccessAt": seconds_from_now(-1) })).await.accepted();

    let early = buy_with_pass(&member, json!({ "person": "a" })).await.accepted();
    assert_eq!(member.settled_ticket(early["ticket"].id()).await["status"], "CONFIRMED");
    // One ticket a person holds only where everybody must show a pass.
    buy_with_pass(&same_person, json!({ "person": "a" })).await.accepted();
    assert_eq!(stranger.seckill_buy(&sale.id).await.user_error_codes(), ["NOT_STARTED"]);
    assert_eq!(
        buy_with_pass(&stranger, json!({ "exp": 1 })).await.user_error_codes(),
        ["NOT_ELIGIBLE"]
    );
    assert_eq!(sale.read("stock { state }").await["stock"]["state"], "SCHEDULED");

    sale.reach("starts_at").await;
    eventually("the start", async || {
        stranger.seckill_buy(&sale.id).await.user_error_codes().is_empty()
    })
    .await;
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_pass_without_early_access_waits_for_the_start() {
    let terms = json!({ "earlyAccessAt": seconds_from_now(-1), "startsAt": seconds_from_now(900) });
    let sale = TestSale::start(&[5], pass_required(terms)).await;
    let [member, visitor] = [(); 2].map(|()| sale.app.customer());
    let members_pass = json!({ "pass": sale.pass(&member, json!({ "earlyAccess": true })).await });
    let bot_check = json!({ "pass": sale.pass(&visitor, json!({ "earlyAccess": false })).await });

    sale.ask(&member, "seckillBuy", members_pass).await.accepted();
    for mutation in ["seckillBuy", "seckillWaitlistJoin"] {
        let answer = sale.ask(&visitor, mutation, bot_check.clone()).await;
        assert_eq!(answer.user_error_codes(), ["NOT_STARTED"]);
    }

    sale.reach("starts_at").await;
    eventually("the start", async || {
        sale.ask(&visitor, "seckillBuy", bot_check.clone()).await.user_error_codes().is_empty()
    })
    .await;
}

#[tokio::test]
async fn passes_need_a_secret_of_their_own() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("SHOE-0", "1", 1).await;
    let sale = || json!({ "items": items(&[1]), "startsAt": seconds_from_now(60) });
    let mut with_early_access = sale();
    with_early_access["earlyAccessAt"] = seconds_from_now(30).into();

    for (input, field) in
        [(pass_required(sale()), "passRequired"), (with_early_access, "earlyAccessAt")]
    {
        let answer = admin.seckill_create(input).await;
        assert_eq!(faults(&answer), [format!("INVALID_STATE input.{field}")]);
        assert!(answer["userErrors"][0]["message"].text().contains("RUSHCART_PASS_SECRET"));
    }

    let mut serve = app.command(&["serve"]);
    let refusal =
        Process::spawn(serve.env("RUSHCART_PASS_SECRET", JWT_SECRET)).output().await.failure();
    assert!(refusal.contains("RUSHCART_PASS_SECRET") && !refusal.contains(JWT_SECRET), "{refusal}");
}
