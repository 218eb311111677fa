//! The search for a customer, and one customer's page with their cart, merges, tickets and orders.

use crate::{
    api::admin::prelude::*,
    common::attribute::Attribute,
    domain::{
        account::{CustomerKind, Namesakes, Profile, Search},
        cart::{Owner, PricedCart},
        merge::history::{self, MergeWithCustomer},
        order::{self, Order},
        seckill::ListedTicket,
    },
};

#[derive(Template)]
#[template(path = "admin/customers.html")]
struct SearchPage<'a> {
    request: &'a AdminRequest,
    /// This is `None` until the admin has searched.
    found: Option<Vec<Profile>>,
}

pub async fn search(request: AdminRequest) -> Reply {
    let found = match request.search_text()? {
        Some(text) => Some(Search::any(text).run(&request.app.db, Search::USUAL_LIMIT).await?),
        None => None,
    };
    request.show(SearchPage { request: &request, found })
}

#[derive(Template)]
#[template(path = "admin/customer.html")]
struct CustomerPage<'a> {
    request: &'a AdminRequest,
    profile: Profile,
    /// This is empty for a login that may see no personal data.
    namesakes: Namesakes,
    cart: PricedCart,
    cart_attributes: Vec<Attribute>,
    merges: Page<MergeWithCustomer>,
    tickets: Page<ListedTicket>,
    orders: Page<Order>,
}

pub async fn show(request: AdminRequest) -> Reply {
    let request = &request;
    let app = &request.app;
    let profile = request.profile().await?;
    let id = profile.customer.id;
    let namesakes = if request.sees_personal_data() {
        profile.namesakes(&app.db).await?
    } else {
        Namesakes::default()
    };
    let cart = app.carts.get(&Owner::Customer(profile.customer.clone().into())).await?;
    let cart_attributes = cart.contents.choices.attributes.clone();
    let cart = app.carts.priced(&cart).await?;
    let their_merges = history::Filter { customers: Some(vec![id]), ..Default::default() };
    let their_orders = order::Filter { customer_id: Some(id), ..Default::default() };
    let merges = app.merges.history(their_merges, request.page("merges")?).await?;
    let orders = app.orders.page(their_orders, request.page("orders")?).await?;
    let tickets = app.seckills.tickets_of_customer(id, request.page("tickets")?).await?;
    request.show(CustomerPage {
        request,
        profile,
        namesakes,
        cart,
        cart_attributes,
        merges,
        tickets,
        orders,
    })
}
