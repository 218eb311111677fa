//! Leaving a note on an order, and correcting a guest's email.

use super::orders::page_of;
use crate::{api::admin::prelude::*, domain::order::MAX_NOTE_CHARS};

pub async fn add_note(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let page = page_of(&order);
    let about = "The shopper does not see it in the shop, but it is in the export of their data. \
                 A note cannot be changed or removed.";
    let hint = format!("Up to {} characters.", MAX_NOTE_CHARS.grouped());
    let dialog =
        Dialog::new(&request, format!("Note on order {}", order.number), "Add note", &page)
            .about(about)
            .field(Field::paragraphs("text", "Note").hint(hint));
    let act = async {
        request.app.orders.add_note(&request.actor(), order.id, request.input.text("text")).await?;
        request.report(ActionReport::done("Added the note."), &page).await
    };
    dialog.answer(act).await
}

pub async fn set_email(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let page = page_of(&order);
    let present = order.customer.email.as_deref().unwrap_or_default();
    let about = format!(
        "The order has {present}. Whoever gets its mail can learn its address, so make sure that \
         the buyer is asking. The shop is told of the change, but Rushcart sends no mail."
    );
    let title = format!("Email of order {}", order.number);
    let dialog = Dialog::new(&request, title, "Save email", &page)
        .about(about)
        .warn_of_overwrites()
        .field(Field::text("email", "Email").value(present));
    let act = async {
        // A field that was left alone keeps the stored email, which may be newer than the form.
        let input = &request.input;
        let email = if input.is_changed("email") { input.text("email") } else { present };
        let saved = request.app.orders.set_guest_email(&request.actor(), order.id, email).await?;
        let done = format!("The order's email is now {}.", saved.customer.label());
        request.report(ActionReport::done(done).if_unchanged("The email is as it was"), &page).await
    };
    dialog.answer(act).await
}
