//! Exporting all that is stored about a customer, and erasing them, when they ask for either.

use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};

use crate::{api::admin::prelude::*, common::ids::CustomerId, domain::account::Person};

pub async fn export(request: AdminRequest) -> Reply {
    let person = request.person().await?;
    let back = page_of(request.id());
    let title = format!("Export {}", request.name_of(person.customer()));
    let about = "The file has all that is stored about this customer. Make sure of who is asking, \
                 as Rushcart verifies no email.";
    let dialog = Dialog::new(&request, title, "Download JSON", &back)
        .about(format!("{about}{}", guest_orders_note(&person)))
        .download();
    let act = async {
        let file = request.app.privacy.export(&request.actor(), request.id()).await?;
        let file = file.ok_or(Error::NotFound("This customer has just been erased."))?;
        let headers = [
            (CONTENT_TYPE, "application/json"),
            (CONTENT_DISPOSITION, "attachment; filename=\"customer.json\""),
        ];
        Ok((headers, file).into_response())
    };
    dialog.answer(act).await
}

pub async fn erase(request: AdminRequest) -> Reply {
    let person = request.person().await?;
    let back = page_of(request.id());
    let title = format!("Erase {}?", request.name_of(person.customer()));
    let about = "Their account, cart and addresses go for good, so ship their paid orders first. \
                 The orders stay in the books, with lines and payments.";
    let dialog = Dialog::new(&request, title, "Erase for good", &back)
        .about(format!("{about}{}", guest_orders_note(&person)))
        .destructive();
    let act = async {
        let placeholder_id = request.app.privacy.erase(&request.actor(), request.id()).await?;
        let report = ActionReport::done("Erased the customer. This is what remains.");
        request.report(report, &page_of(placeholder_id)).await
    };
    dialog.answer(act).await
}

fn page_of(id: CustomerId) -> String {
    format!("/admin/customers/{id}")
}

/// A sentence to append if guests have ordered with this customer's email, or else an empty text.
fn guest_orders_note(person: &Person) -> String {
    // Each guest's order has a customer row of its own, so this counts orders.
    match person.guests.len() {
        0 => String::new(),
        orders => format!(" This includes {} with the same email.", orders.of("guest order")),
    }
}
