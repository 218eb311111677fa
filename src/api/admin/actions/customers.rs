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
    api::admin::{dialog::LinkedItem, prelude::*},
    common::ids::CustomerId,
    domain::{
        account::{CustomerKind, Namesakes, Person, Profile},
        order::Order,
        privacy::Blocker,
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
        .links("Left out", others.accounts("is not in the file, and has an export of its own."))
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
    let privacy = &request.app.privacy;
    let blockers = privacy.blockers(id).await?;
    let guests_blockers = privacy.blockers_of_guests(&others.guest_ids()).await?;
    let dialog = Dialog::new(&request, title, "Erase for good", &back)
        .about(others.explain_after(about))
        .blocked_if(!blockers.is_empty(), "This customer cannot be erased yet.")
        .links("What the shop still needs them for", linked(&request, blockers).await?)
        .links("What stays", others.accounts("stays, with its cart and its orders."))
        .links("Guests who cannot be erased yet", linked(&request, guests_blockers).await?)
        .warn(erasure_warnings(&request, id, others.ticked_orders()).await?)
        .fields(others.guest_boxes())
        .destructive();
    let act = async {
        let guests = others.ticked_guests();
        let placeholder_id = privacy.erase(&request.actor(), id, &guests).await?;
        let erased = match guests.len() {
            0 => "the customer".to_owned(),
            count => format!("the customer and {}", count.of("guest")),
        };
        let report = ActionReport::done(format!("Erased {erased}. This is what remains."));
        request.report(report, &page_of(placeholder_id)).await
    };
    dialog.answer(act).await
}

/// Names each blocker, says how it ends, and links to the page where that can be brought about.
async fn linked(request: &AdminRequest, blockers: Vec<Blocker>) -> Result<Vec<LinkedItem>> {
    let mut items = Vec::new();
    for blocker in blockers {
        items.push(match blocker {
            Blocker::UnpaidOrder { id, number } => LinkedItem {
                subject: format!("Order {number}"),
                page: format!("/admin/orders/{id}"),
                rest: "is unpaid. Cancel it, or wait until it has ended.",
            },
            Blocker::UndeliveredPayment { event_id, order_number } => LinkedItem {
                subject: format!("The order.paid event of order {order_number}"),
                page: format!("/admin/queues/events/{event_id}"),
                rest: "has not reached the shop, which needs its address in order to ship.",
            },
            Blocker::RunningSale { id } => LinkedItem {
                subject: format!("The sale {}", request.app.seckills.summary(id).await?.title),
                page: format!("/admin/seckills/{id}"),
                rest: "has a ticket of theirs. Wait until it has ended.",
            },
        });
    }
    Ok(items)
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

    fn guest_ids(&self) -> Vec<CustomerId> {
        self.guest_orders.iter().map(|order| order.customer.id).collect()
    }

    /// Links to the accounts that have the email. `fate` ends the sentence about each.
    fn accounts(&self, fate: &'static str) -> Vec<LinkedItem> {
        let item = |account: &Profile| LinkedItem {
            subject: format!(
                "A {} with this email, created {},",
                account.kind().words().to_lowercase(),
                self.request.time(&account.created_at)
            ),
            page: page_of(account.customer.id),
            rest: fate,
        };
        self.namesakes.accounts.iter().map(item).collect()
    }

    /// Adds to `about` that the action leaves out the guests who are not ticked.
    fn explain_after(&self, about: &str) -> String {
        let mut sentences = vec![about.to_owned()];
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
        let mut boxes = self.guest_orders.iter().map(checkbox);
        let first = boxes.next().map(|first| first.under("Guests with this email"));
        first.into_iter().chain(boxes).collect()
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
