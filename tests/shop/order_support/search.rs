//! What a search finds, and for whom.

use super::{ANN, Buyer, NOTHING, SEARCH, SOMEBODY, found, start};
use crate::orders::act;
use crate::support::*;

#[tokio::test]
async fn an_order_is_found_by_each_thing_that_its_buyer_can_tell() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    SOMEBODY.orders_as_guest(&app).await;
    let paid = act(&admin, "orderMarkPaid", &order.id, r#"amount: "9.50", reference: "BANK-7""#);
    let payment = paid.await.accepted()["order"]["payments"][0]["id"].take();
    let refund = r#"mutation($id: ID!) {
        refundRecord(input: { paymentId: $id, reference: "re_3Xy", amount: "1" }) { userErrors { code } } }"#;
    admin.call(refund, json!({ "id": payment })).await.accepted();

    let with_hash = format!("#{}", order.number);
    let texts = "Quill.Pen84@Mail.Example|quill.pen84|quill|@mail.example|featherstone ANN|feath|\
        LS1 4AP|ls14ap|LS1|ann ls1 4ap|07700900123|Featherstone, 07700 900123|BANK-7|bank-7|re_3Xy";
    for text in texts.split('|').chain([&*order.number, &with_hash, &order.id, &order.customer_id])
    {
        assert_eq!(found(&admin, text).await, [&*order.id], "{text}");
    }
    for text in [
        "ann smith",
        "stone",
        "fe",
        "LS1 4AQ",
        "quill@mail.example",
        "BANK",
        "Leeds",
        "INV07700900123",
    ] {
        assert_eq!(found(&admin, text).await, NOTHING, "{text}");
    }
    assert_eq!(found(&admin, "  ").await.len(), 2, "a blank search is no filter");
}

#[tokio::test]
async fn a_name_is_found_in_any_script_however_it_is_typed() {
    let (app, admin) = start().await;
    for (name, searches) in [
        ("Zoë O’Brien-Weiß", "zoe|obrien|O'Brien|WEISS|obrien-weiß zoë"),
        ("Łukasz Çağlayan", "lukasz|CAGLAYAN"),
        ("Пётр Чайковский", "петр|ЧАЙКОВ"),
        ("Οδυσσέας Ελύτης", "οδυσσεας|ΕΛΥΤΗΣ"),
        ("مُحَمَّد الخطيب", "محمد|الخطيب"),
        ("प्रिया शर्मा", "शर्मा|प्रिया"),
        ("张伟明", "张|伟明|张 伟明|张伟明"),
        ("山田　タロー", "山田|山田タロー|ﾀﾛｰ"),
        ("김민준", "김|민준"),
        ("สมชาย ใจดี", "ใจดี|สมชายใจดี"),
        ("Lily王", "lily|王"),
    ] {
        let order = Buyer { name, ..SOMEBODY }.orders_as_guest(&app).await;
        for search in searches.split('|') {
            assert_eq!(found(&admin, search).await, [&*order.id], "{search} for {name}");
        }
    }
    for search in ["明伟", "张明", "Li"] {
        assert_eq!(found(&admin, search).await, NOTHING, "{search}");
    }
}

#[tokio::test]
async fn each_way_to_write_a_phone_number_finds_every_other_and_no_other_number() {
    let (app, admin) = start().await;
    for spellings in [
        "+44 20 7946 0958|020 7946 0958|+44 (0)20 7946-0958|00442079460958|442079460958",
        "+1 (212) 555-0123|212.555.0123|1-212-555-0123|2125550123 ext. 4",
        "(213) 555-0123|+12135550123",
        "+86 138 0013 8000|13800138000|１３８ ００１３ ８０００|011 86 138 0013 8000",
        "+7 912 345-67-89|8 (912) 345 67 89|9123456789",
        "+36 20 123 4567|06 20 123 4567",
        "+39 06 6982 1234|06 6982 1234",
        "+20 100 765 4321|٠١٠٠٧٦٥٤٣٢١",
        "+354 555 1234|555 1234",
        "+45 20 12 34 56",
        "+47 20 12 34 56",
    ] {
        let mut ids = Vec::new();
        for phone in spellings.split('|') {
            ids.insert(0, Buyer { phone, ..SOMEBODY }.orders_as_guest(&app).await.id);
        }
        for phone in spellings.split('|') {
            assert_eq!(found(&admin, phone).await, ids, "{phone}");
        }
    }
}

#[tokio::test]
async fn a_phone_number_is_found_beside_another_an_extension_or_a_needless_zero() {
    let (app, admin) = start().await;
    for (phone, searches) in [
        ("020 7946 0958 / 07700 900123", "020 7946 0958|+44 7700 900123"),
        ("0113 496 0001, 0113 496 0002; 0113 496 0003", "01134960001|01134960002|01134960003"),
        ("415-555-2671 #12", "+1 415 555 2671|415-555-2671 #12"),
        ("030/123456", "030 123456|+49 30 123456"),
        ("44 (0)20 7946 0111", "+44 20 7946 0111"),
        ("+44 20 7946 0222", "44 (0)20 7946 0222"),
    ] {
        let order = Buyer { phone, ..SOMEBODY }.orders_as_guest(&app).await;
        for search in searches.split('|') {
            assert_eq!(found(&admin, search).await, [&*order.id], "{search} for {phone}");
        }
    }
}

#[tokio::test]
async fn a_name_narrows_a_postcode_or_a_part_of_an_email() {
    let (app, admin) = start().await;
    let jansen =
        Buyer { name: "Jansen", postcode: "9712AB", email: "ann.lee84@gmial.com", ..SOMEBODY };
    let order = jansen.orders_as_guest(&app).await;
    Buyer { name: "Visser", email: "bo@gmial.com", ..jansen }.orders_as_guest(&app).await;

    for text in ["jansen 9712 AB", "lee84", "jansen lee84", "lee @gmial.com", "@gmial.com jansen"] {
        assert_eq!(found(&admin, text).await, [&*order.id], "{text}");
    }
    for text in ["jansen 9712 AC", "lee85", "visser lee84", "lee @gmail.com", "lee@gmial.com"] {
        assert_eq!(found(&admin, text).await, NOTHING, "{text}");
    }
}

#[tokio::test]
async fn a_postcode_is_found_however_it_is_spaced_and_a_hash_asks_for_a_number() {
    let (app, admin) = start().await;
    for (postcode, search) in
        [("SW1A1AA", "sw1a 1aa"), ("100-0001", "1000001"), ("9712AB", "9712 ab"), ("-", "x")]
    {
        let order = Buyer { postcode, ..SOMEBODY }.orders_as_guest(&app).await;
        assert_eq!(found(&admin, search).await[0], order.id, "{postcode}");
    }
    let first = SOMEBODY.orders_as_guest(&app).await;
    let second = Buyer { postcode: &first.number, ..SOMEBODY }.orders_as_guest(&app).await;

    assert_eq!(found(&admin, &first.number).await, [&*second.id, &first.id]);
    assert_eq!(found(&admin, &format!("#{}", first.number)).await, [&*first.id]);
    assert_eq!(found(&admin, &format!("0{}", first.number)).await, NOTHING);
}

#[tokio::test]
async fn a_key_that_may_see_no_personal_data_cannot_search_by_it() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    act(&admin, "orderMarkPaid", &order.id, r#"amount: "9.50", reference: "BANK-7""#).await;

    for (scopes, may_see) in [("catalog,system", false), ("orders", true), ("customers", true)] {
        let key = app.admin_with(scopes).await;
        for text in [ANN.email, "quill", ANN.name, ANN.phone, ANN.postcode, &order.customer_id] {
            assert_eq!(found(&key, text).await.len(), usize::from(may_see), "{text}: {scopes}");
        }
        for text in [&*order.number, "BANK-7"] {
            assert_eq!(found(&key, text).await, [&*order.id]);
        }
    }
}

#[tokio::test]
async fn any_text_is_only_text_and_too_much_of_it_is_refused() {
    let (app, admin) = start().await;
    let longest = "語".repeat(255);
    let order = Buyer { name: &longest, ..ANN }.orders_as_guest(&app).await;

    assert_eq!(found(&admin, &longest).await, [&*order.id]);
    let odd = ["'", "\\", "%", "!nobody", "a' | 'quill", "zz:*", "(&)", "#", "@", "+", "0000000"];
    for text in odd.into_iter().chain([&*"9".repeat(255), &"ﷺ".repeat(255), "\u{301}"]) {
        assert_eq!(found(&admin, text).await, NOTHING, "{text}");
    }
    for text in ["a".repeat(256), "a\0b".into()] {
        let refused = admin.send(SEARCH, json!({ "search": text })).await;
        assert_eq!(refused.error_code(), Some("BAD_REQUEST"));
    }
}

#[tokio::test]
async fn a_parcel_finds_its_order_by_its_reference_and_as_personal_data_by_its_tracking_number() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    order.holder(&app).order_pay_sandbox(&order.id).await.accepted();
    let send = r#"mutation($id: ID!) {
        fulfillmentRecord(input: { orderId: $id, reference: "BOX-9", trackingNumber: "1Z 999 AA1" }) {
            userErrors { code } } }"#;
    admin.call(send, json!({ "id": order.id })).await.accepted();

    for text in ["box-9", "1Z 999 AA1", "1z999aa1", "1Z9-99A-A1"] {
        assert_eq!(found(&admin, text).await, [&*order.id], "{text}");
    }
    let reader = app.admin_with("read").await;
    assert_eq!(found(&reader, "BOX-9").await, [&*order.id]);
    assert_eq!(found(&reader, "1Z999AA1").await, NOTHING);

    let erase = async || admin.act_on("customerErase", &order.customer_id, "").await;
    eventually_eq(async || erase().await["userErrors"].take(), json!([])).await;
    assert_eq!(found(&admin, "1Z999AA1").await, NOTHING);
}
