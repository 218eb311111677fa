//! Finding a customer, and one in full: their cart as it is now, their merges and their orders.

use crate::{
    api::admin::prelude::*,
    domain::{
        account::{CustomerKind, Person, Profile, Search},
        cart::{Owner, PricedCart},
        merge::history::{self, Record},
        order::{self, Order},
    },
};

#[derive(Template)]
#[template(path = "admin/customers.html")]
struct SearchPage<'a> {
    request: &'a AdminRequest,
    /// `None` before a search.
    found: Option<Vec<Profile>>,
}

pub async fn search(request: AdminRequest) -> Reply {
    let found = match request.search_text()? {
        Some(text) => Some(Search::any(text).run(&request.app.db).await?),
        None => None,
    };
    request.show(SearchPage { request: &request, found })
}

#[derive(Template)]
#[template(path = "admin/customer.html")]
struct CustomerPage<'a> {
    request: &'a AdminRequest,
    person: Person,
    cart: PricedCart,
    merges: Page<Record>,
    orders: Page<Order>,
}

pub async fn show(request: AdminRequest) -> Reply {
    let (request, app, id) = (&request, &request.app, request.id());
    let person = request.person().await?;
    let cart = app.carts.get(&Owner::Customer(person.customer().clone().into())).await?;
    let their_merges = history::Filter { customers: Some(vec![id]), ..Default::default() };
    let their_orders = order::Filter { customer_id: Some(id), ..Default::default() };
    let cart = app.carts.priced(&cart).await?;
    let merges = app.merges.history(their_merges, request.page("merges")?).await?;
    let orders = app.orders.page(their_orders, request.page("orders")?).await?;
    request.show(CustomerPage { request, person, cart, merges, orders })
}
