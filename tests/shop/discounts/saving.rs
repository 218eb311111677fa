//! Creating and changing codes through the API.

use super::*;
use crate::orders::faults;

#[tokio::test]
async fn a_code_keeps_what_an_edit_omits_and_loses_what_it_sets_to_null() {
    let (_app, admin) = shop().await;
    let spring = json!({ "code": " Spring ", "percent": "12.50", "maxUses": 5, "skus": ["MUG"] });
    let created = save(&admin, spring).await;
    assert_eq!([&created["code"], &created["percent"]], ["SPRING", "12.5"]);

    let edit = json!({ "code": "spring", "amounts": amounts(&["2 USD"]), "skus": null });
    let changed = save(&admin, edit).await;

    assert_eq!(changed["amounts"], amounts(&["2.00 USD"]));
    assert_eq!([&changed["percent"], &changed["skus"]], [&Value::Null; 2]);
    assert_eq!(changed["maxUses"], 5);
    assert_eq!(read_code(&admin, "sPRING ").await, changed);
    assert!(read_code(&admin, "autumn").await.is_null());
}

#[tokio::test]
async fn bad_input_names_its_field_and_saves_no_code_of_the_call() {
    let (_app, admin) = shop().await;
    let in_an_hour = seconds_from_now(3_600);
    let cases = [
        (json!({ "percent": null }), "percent"),
        (json!({ "amounts": amounts(&["1 USD"]) }), "amounts"),
        (json!({ "percent": "100.01" }), "percent"),
        (json!({ "percent": "-1" }), "percent"),
        (json!({ "percent": "1.00001" }), "percent"),
        (json!({ "percent": null, "amounts": amounts(&["0.5 JPY"]) }), "amounts.0.amount"),
        (json!({ "minimumSubtotals": amounts(&["1 XYZ"]) }), "minimumSubtotals.0.currencyCode"),
        (
            json!({ "minimumSubtotals": amounts(&["1 EUR", "2 eur"]) }),
            "minimumSubtotals.1.currencyCode",
        ),
        (json!({ "startsAt": in_an_hour, "endsAt": seconds_from_now(60) }), "endsAt"),
        (json!({ "skus": [] }), "skus"),
        (json!({ "skus": [" MUG"] }), "skus.0"),
        (json!({ "maxUses": 0 }), "maxUses"),
        (json!({ "maxUsesPerCustomer": -1 }), "maxUsesPerCustomer"),
        (json!({ "code": " " }), "code"),
        (json!({ "code": "X".repeat(65) }), "code"),
        (json!({ "code": "good " }), "code"),
    ];

    for (mut fields, path) in cases {
        let mut bad = json!({ "code": "BAD", "percent": "10" });
        bad.as_object_mut().unwrap().append(fields.as_object_mut().unwrap());
        let refused = upsert(&admin, json!([{ "code": "GOOD", "percent": "10" }, bad])).await;
        assert_eq!(faults(&refused), [format!("INVALID_INPUT codes.1.{path}")]);
    }
    assert!(read_code(&admin, "GOOD").await.is_null());
}

#[tokio::test]
async fn one_call_saves_a_thousand_codes_and_no_more() {
    let (_app, admin) = shop().await;
    let codes = |count| (0..count).map(|n| json!({ "code": format!("C{n}"), "percent": "5" }));

    let refused = upsert(&admin, codes(1_001).collect()).await;
    let saved = upsert(&admin, codes(1_000).collect()).await.accepted();

    assert_eq!(faults(&refused), ["LIMIT_EXCEEDED codes"]);
    assert_eq!(saved["discountCodes"][999]["code"], "C999");
}

#[tokio::test]
async fn codes_need_the_scope_catalog() {
    let (app, _admin) = shop().await;
    let read = r#"{ discountCode(code: "X") { code } }"#;

    let refused = app.admin_with("orders").await.send(read, json!({})).await;
    let allowed = app.admin_with("catalog").await.send(read, json!({})).await;

    assert_eq!([refused.error_code(), allowed.error_code()], [Some("FORBIDDEN"), None]);
}
