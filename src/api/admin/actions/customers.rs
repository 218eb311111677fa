//! Exporting all that is stored about a customer, and erasing them, when they ask for either.
//!
//! Anybody can type any email at a guest checkout. So both dialogs list the others who have the
//! customer's email, and cover only the guests whom the admin ticks.

use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};

use super::parcels::erasure_warnings;
use crate::{
    api::admin::prelude::*,
    common::ids::CustomerId,
    domain::{
        account::{CustomerKind, Namesakes, Person, Profile},
        order::Order,
    },
};

pub async fn export(request: AdminRequest) -> Reply {
    let profile = request.profile().await?;
    let id = profile.customer.id;
    let others = SameEmail::as_this(&request, &profile).await?;
    let back = page_of(id);
    let title = format!("Export {}", request.name_of(&profile.customer));
    let about = "The file has all that is stored about this customer. Make sure of who is asking, \
                 as Rushcart verifies no email.";
    let dialog = Dialog::new(&request, title, "Download JSON", &back)
        .about(others.explain_after(about))
        .fields(others.guest_boxes())
        .download();
    let act = async {
        let file =
            request.app.privacy.export(&request.actor(), id, &others.ticked_guests()).await?;
        let file = file.ok_or(Error::NotFound("This customer has just been erased."))?;
        let headers = [
            (CONTENT_TYPE, "application/json".to_owned()),
            (CONTENT_DISPOSITION, format!("attachment; filename=\"customer-{id}.json\"")),
        ];
        Ok((headers, file).into_response())
    };
    dialog.answer(act).await
}

pub async fn erase(request: AdminRequest) -> Reply {
    let profile = request.profile().await?;
    let id = profile.customer.id;
    let others = SameEmail::as_this(&request, &profile).await?;
    let back = page_of(id);
    let title = format!("Erase {}?", request.name_of(&profile.customer));
    let about = if profile.kind() == CustomerKind::Guest {
        "This guest's email and address go for good, so ship their order first. \
         The order stays in the books, with lines and payments."
    } else {
        "Their account, cart and addresses go for good, so ship their paid orders first. \
         The orders stay in the books, with lines and payments."
    };
    let dialog = Dialog::new(&request, title, "Erase for good", &back)
        .about(others.explain_after(about))
        .warn(erasure_warnings(&request, id, others.ticked_orders()).await?)
        .fields(others.guest_boxes())
        .destructive();
    let act = async {
        let guests = others.ticked_guests();
        let placeholder_id = request.app.privacy.erase(&request.actor(), id, &guests).await?;
        let erased = match guests.len() {
            0 => "the customer".to_owned(),
            count => format!("the customer and {}", count.of("guest")),
        };
        let report = ActionReport::done(format!("Erased {erased}. This is what remains."));
        request.report(report, &page_of(placeholder_id)).await
    };
    dialog.answer(act).await
}

fn page_of(id: CustomerId) -> String {
    format!("/admin/customers/{id}")
}

/// The others who have the email of a dialog's customer.
struct SameEmail<'a> {
    request: &'a AdminRequest,
    namesakes: Namesakes,
    /// Each guest has one order, by which an admin can tell who they are.
    guest_orders: Vec<Order>,
}

impl<'a> SameEmail<'a> {
    async fn as_this(request: &'a AdminRequest, profile: &Profile) -> Result<Self> {
        let namesakes = profile.namesakes(&request.app.db).await?;
        let guests = Vec::from_iter(namesakes.guests.iter().map(|guest| guest.customer.id));
        let guest_orders = request.app.orders.all_of(&guests).await?;
        Ok(Self { request, namesakes, guest_orders })
    }

    /// Adds to `about` who else has the email, and that the action leaves them out.
    fn explain_after(&self, about: &str) -> String {
        let mut sentences = vec![about.to_owned()];
        for account in &self.namesakes.accounts {
            sentences.push(format!(
                "A {} of {} has the same email. It is left out, and has a page of its own.",
                account.kind().words().to_lowercase(),
                self.request.time(&account.created_at)
            ));
        }
        if !self.guest_orders.is_empty() {
            sentences.push(
                "Guests have ordered with the same email, which anybody can type. \
                 Tick those who are this person. The others are left out."
                    .into(),
            );
        }
        if self.namesakes.has_more_guests {
            sentences.push(format!("Only the newest {} are listed.", Person::MAX_GUESTS.grouped()));
        }
        sentences.join(" ")
    }

    fn guest_boxes(&self) -> Vec<Field> {
        let checkbox = |order: &Order| {
            let placed = self.request.time(&order.created_at);
            let destination = match &order.shipping_address.0 {
                Some(address) => format!("for {}, {}", address.name, address.lines.join(", ")),
                None => "with no address".into(),
            };
            Field::checkbox(box_name(order), format!("The guest of order {}", order.number), false)
                .hint(format!("Placed {placed}, {destination}"))
        };
        self.guest_orders.iter().map(checkbox).collect()
    }

    fn ticked_orders(&self) -> Vec<&Order> {
        let is_ticked = |order: &&Order| self.request.input.filled(&box_name(order)).is_some();
        self.guest_orders.iter().filter(is_ticked).collect()
    }

    fn ticked_guests(&self) -> Vec<CustomerId> {
        self.ticked_orders().iter().map(|order| order.customer.id).collect()
    }
}

fn box_name(guest_order: &Order) -> String {
    format!("guest.{}", guest_order.customer.id)
}
