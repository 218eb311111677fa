//! A script cannot hold the stock by being many guests.

use super::{ON, check_out, guest_with, holder};
use crate::orders::{make_overdue, shop_with_mugs, stock};
use crate::support::*;

#[tokio::test]
async fn guests_who_arrive_together_from_one_address_get_no_more_orders_than_the_cap() {
    let (app, admin) = shop_with_mugs(&[ON, ("RUSHCART_GUEST_MAX_UNPAID_ORDERS", "3")]).await;
    let guests = in_parallel((0..8).map(|_| guest_with(&app, &[("MUG", 1)]))).await;

    let from_one_address =
        async |guest: &Client| check_out(&guest.at_address("192.0.2.1"), "k").await;
    let answers = in_parallel(guests.iter().map(from_one_address)).await;

    assert_eq!(
        Vec::from_iter(answers.iter().flat_map(Json::user_error_codes)),
        ["LIMIT_EXCEEDED"; 5]
    );
    assert_eq!(stock(&admin, "MUG").await, (10, 3));
    app.customer().place_order(&[("MUG", 1)]).await;
}

#[tokio::test]
async fn units_count_by_network_until_they_are_paid_for_or_overdue() {
    let settings = [ON, ("RUSHCART_GUEST_MAX_UNPAID_UNITS", "3")];
    let (app, admin) = shop_with_mugs(&settings).await;
    admin.adjust_stock_by("MUG", 10).await.accepted();
    let order_from = async |address, units| {
        let guest = guest_with(&app, &[("MUG", units)]).await;
        check_out(&guest.at_address(address), "k").await
    };

    assert_eq!(order_from("2001:db8::1", 4).await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    let first = order_from("2001:db8::1", 2).await.accepted();
    assert_eq!(order_from("2001:db8::2", 2).await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    order_from("2001:db8:1::1", 2).await.accepted();

    holder(&app, &first).order_pay_sandbox(first["order"].id()).await.accepted();
    let second = order_from("2001:db8::2", 3).await.accepted();
    make_overdue(&app, second["order"].id()).await;
    order_from("2001:db8::3", 3).await.accepted();
}
