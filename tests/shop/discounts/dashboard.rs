//! The dashboard's pages and forms for single codes.

use super::*;

const NEW: &str = "/admin/discounts/code/new";
const EDIT: &str = "/admin/discounts/code/edit?code=SPRING";

#[tokio::test]
async fn the_form_shows_each_mistake_at_its_field_and_never_replaces_a_code() {
    let (app, admin) = shop().await;
    let dashboard = app.dashboard().await;

    let wrong = [("code", "spring"), ("amounts", "0.5 JPY"), ("maxUses", "0")];
    let refused = dashboard.fill_in(NEW, &wrong).await;
    assert!(refused.text("#about-amounts").contains("too many decimals"));
    assert!(refused.text("#about-maxUses").starts_with("Uses in all must be from 1"));
    let both = [("code", "spring"), ("amounts", "5 USD"), ("percent", "5")];
    let refused = dashboard.fill_in(NEW, &both).await;
    assert_eq!(refused.text("#about-amounts"), "Give Percentage off or Amount off, not both.");

    let right = [("code", "spring"), ("amounts", "5 USD, 700 JPY"), ("maxUses", "3")];
    let created = dashboard.fill_in(NEW, &right).await;
    assert_eq!(created.text("#notice"), "Created SPRING: 700 JPY, 5.00 USD off.");
    assert_eq!(created.figure("Left"), "3");

    let again = dashboard.fill_in(NEW, &[("code", "Spring"), ("percent", "99")]).await;
    assert_eq!(again.text("#about-code"), "This code exists already.");
    assert!(read_code(&admin, "SPRING").await["percent"].is_null());
}

#[tokio::test]
async fn an_edit_saves_only_what_was_changed_and_the_audit_log_says_what() {
    let (app, admin) = shop().await;
    let dashboard = app.dashboard().await;
    save(&admin, json!({ "code": "SPRING", "percent": "10", "maxUses": 5, "skus": ["MUG"] })).await;
    let form = dashboard.open(EDIT).await;
    save(&admin, json!({ "code": "SPRING", "percent": "20" })).await;

    dashboard.submit(&form, "form.dialog", &[("maxUses", "8"), ("skus", "")]).await;

    let code = read_code(&admin, "SPRING").await;
    assert_eq!([&code["percent"], &code["maxUses"]], [&json!("20"), &json!(8)]);
    assert!(code["skus"].is_null());
    let log = dashboard.open("/admin/audit?subject=spring").await;
    assert_eq!(log.text("#list .name small"), "Only for: MUG → none. Uses in all: 5 → 8.");

    let warned = dashboard.fill_in(EDIT, &[("skus", "MUG, tea")]).await;
    assert!(warned.text(".warnings").starts_with("No product has exactly this SKU yet: tea."));
}

#[tokio::test]
async fn a_codes_uses_lead_to_their_orders_and_its_sums_keep_currencies_apart() {
    let (app, admin) = shop().await;
    let dashboard = app.dashboard().await;
    save(&admin, json!({ "code": "A&B", "percent": "10" })).await;
    let [in_dollars, in_yen] = [(); 2].map(|()| app.customer());
    in_dollars.order_pay_sandbox(&order_with_code(&in_dollars, "A&B").await).await.accepted();
    in_dollars.place_order(&[("MUG", 1)]).await;
    switch_currency(&in_yen, "JPY").await;
    order_with_code(&in_yen, "A&B").await;

    let list = dashboard.open("/admin/discounts").await;
    let held = dashboard.open(&list.attribute("[data-label=Held] a", "href")).await;
    let code = dashboard.open(&list.attribute("#list .name a", "href")).await;

    assert_eq!(held.texts(".orders .number.lead"), ["1,305 JPY"]);
    assert_eq!(["Held", "Paid"].map(|tile| code.figure(tile)), ["1", "1"]);
    assert_eq!(code.texts("#sums-JPY .number"), ["1", "145 JPY", "0", "0 JPY", "0 JPY"]);
    assert_eq!(code.texts("#sums-USD .number"), ["0", "$0.00", "1", "$0.95", "$8.55"]);
}

#[tokio::test]
async fn switching_a_code_off_stops_it_and_a_second_admin_hears_who_did() {
    let (app, admin) = shop().await;
    let dashboard = app.dashboard().await;
    save(&admin, json!({ "code": "SPRING", "percent": "10" })).await;
    let switch = dashboard.open("/admin/discounts").await.attribute("#code-SPRING .button", "href");

    let list = dashboard.fill_in(&switch, &[]).await;
    let again = dashboard.fill_in(&switch, &[]).await;

    assert_eq!(list.text("#code-SPRING .badge"), "Switched off");
    assert!(
        again.text("#notice").starts_with(&format!("SPRING was switched off already, by {ADMIN}"))
    );
    let guess = try_code(&app.guest(), Some("SPRING")).await.field();
    assert_eq!(guess.user_error_codes(), ["NOT_FOUND"]);
}

#[tokio::test]
async fn a_login_without_the_scope_catalog_can_list_no_codes() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "SECRET50", "percent": "50" })).await;
    let reader = app.dashboard_with("orders").await;

    assert_eq!(reader.open("/admin/discounts").await.status, 403);
    assert!(!reader.open("/admin/audit").await.body.contains("SECRET50"));
    assert!(reader.open("/admin/audit?subject=SECRET50").await.texts("#list tr").is_empty());
}

#[tokio::test]
async fn an_orders_code_shows_only_to_its_buyer_and_to_those_who_make_codes_or_handle_orders() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "SECRET50", "percent": "50" })).await;
    let buyer = app.customer();
    let id = order_with_code(&buyer, "SECRET50").await;
    assert_eq!(buyer.by_id("order", &id, "discountCode").await["discountCode"], "SECRET50");

    for (scopes, may_see) in [("seckills,system", false), ("catalog", true), ("orders", true)] {
        let key = app.admin_with(scopes).await;
        let dashboard = app.dashboard_with(scopes).await;

        let order = key.by_id("order", &id, "discountCode discount { amount }").await;
        let page = dashboard.open(&format!("/admin/orders/{id}")).await;
        let filtered = dashboard.open("/admin/orders/all?code=SECRET50").await;

        assert_eq!(order["discount"]["amount"], "4.75");
        assert_eq!(order["discountCode"] == "SECRET50", may_see, "{scopes}");
        assert_eq!(page.body.contains("SECRET50"), may_see, "{scopes}");
        assert_eq!(filtered.status == 200, may_see, "{scopes}");
    }
}

#[tokio::test]
async fn the_banner_says_so_if_a_lower_cap_leaves_the_code_no_use() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "SPRING", "percent": "10", "maxUses": 5 })).await;
    order_with_code(&app.customer(), "SPRING").await;

    let saved = app.dashboard().await.fill_in(EDIT, &[("maxUses", "1")]).await;

    assert_eq!(saved.text("#notice.warn"), "Saved SPRING: 10% off. It is used up.");
}
