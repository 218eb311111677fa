//! Each way in which a shop could publish a draw without a beacon that it did not make by the rules.

use super::{
    assert_fails,
    mock::{Mock, draw, publish},
};
use crate::support::*;

async fn verify(draw: Value, flags: &[&str]) -> Output {
    Mock::start(move |variables| publish(&draw, variables)).await.verify(flags).await
}

fn list(draw: &mut Value) -> &mut Vec<Value> {
    draw["list"].as_array_mut().unwrap()
}

#[tokio::test]
async fn the_last_winner_of_an_honest_draw_gets_what_is_left() {
    let honest = draw("seed");
    let second = honest["list"][1]["entryId"].text();

    let report = verify(honest.clone(), &["--entry", second]).await.success();

    assert!(report.contains("rank 2 of 8. It won 1 of SHOE."), "{report}");
    assert!(report.contains("rests on the shop's seed"), "{report}");
}

#[tokio::test]
async fn each_kind_of_tampering_is_named() {
    type Tamper = fn(&mut Value);
    let cases: [(Tamper, &str); 14] = [
        (|draw| draw["seed"] = "another".into(), "but the commitment is"),
        (|draw| list(draw).swap(2, 3), "is out of rank order"),
        (|draw| draw["list"][5] = draw["list"][4].clone(), "is listed twice"),
        (|draw| drop(list(draw).remove(5)), "it has 8 entries, but lists 7"),
        (|draw| draw["entryCount"] = 7.into(), "is one more than"),
        (|draw| draw["list"][1]["won"] = false.into(), "wins by the rules"),
        (|draw| draw["list"][7]["won"] = true.into(), "loses by the rules"),
        (|draw| draw["list"][4]["sku"] = "BOOT".into(), "is for BOOT, which was not drawn"),
        (|draw| draw["list"][4]["quantity"] = (-2).into(), "asks for -2 units"),
        (|draw| draw["items"][0]["quantity"] = 2.into(), "loses by the rules"),
        (|draw| draw["items"][0]["quantity"] = 0.into(), "SHOE has 0 units"),
        (
            |draw| draw["items"] = json!([draw["items"][0], draw["items"][0]]),
            "SHOE is listed twice",
        ),
        // One cursor leads back to the second page for ever, and the other to an empty page.
        (|draw| draw["cursor"] = "3".into(), "is listed twice"),
        (|draw| draw["cursor"] = "99".into(), "it has 8 entries, but lists 3"),
    ];
    for (tamper, fault) in cases {
        let mut draw = draw("seed");
        tamper(&mut draw);
        assert_fails(verify(draw, &[]).await, fault);
    }
}

#[tokio::test]
async fn a_draw_that_was_made_again_with_another_seed_is_caught_by_the_noted_commitment() {
    let noted = draw("seed")["commitment"].text().to_uppercase();

    verify(draw("seed"), &["--commitment", &noted]).await.success();
    assert_fails(verify(draw("another"), &["--commitment", &noted]).await, "but you noted");
}

#[tokio::test]
async fn an_entry_that_was_dropped_from_the_count_too_is_missed_by_its_owner() {
    let mut draw = draw("seed");
    let dropped = list(&mut draw).remove(5);
    draw["entryCount"] = 7.into();

    assert_fails(verify(draw, &["--entry", dropped["entryId"].text()]).await, "is not in the draw");
}

#[tokio::test]
async fn text_from_the_shop_cannot_steer_the_terminal() {
    const TEXT: &str = "\u{1b}[2J\r\n\u{9b}\u{202e}";
    let mut unknown_sku = draw("seed");
    let mut not_drawn = draw("seed");
    let mut misshapen = draw("seed");
    unknown_sku["list"][0]["sku"] = TEXT.into();
    not_drawn["seed"] = Value::Null;
    not_drawn["commitment"] = TEXT.into();
    misshapen["entryCount"] = TEXT.into();
    let refusing = Mock::start(|_| axum::Json(json!({ "errors": [{ "message": TEXT }] }))).await;

    let mut outputs = vec![refusing.verify(&[]).await];
    for draw in [draw(TEXT), unknown_sku, not_drawn, misshapen] {
        outputs.push(verify(draw, &[]).await);
    }

    for Output { stdout, stderr, .. } in outputs {
        let shown = stdout + &stderr;
        assert!(shown.contains("u{1b}[2J"), "{shown:?}");
        assert!(shown.chars().all(|character| matches!(character, ' '..='~' | '\n')), "{shown:?}");
    }
}
