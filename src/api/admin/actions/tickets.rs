//! Exporting a sale's tickets, and disqualifying the entries that an admin has ticked.

use super::export::{attachment, chosen_format, format_field};
use crate::{
    api::admin::{prelude::*, ticket_filter::TICKET_BOX},
    common::error::UserError,
    domain::{
        audit_log::Action,
        seckill::{ListedTicket, SaleSummary, TicketKey},
    },
};

/// The list shows far fewer on a page. This bounds the lookups for an address that was typed.
const MAX_TICKETS_SHOWN: usize = 1_000;

pub async fn export(request: AdminRequest) -> Reply {
    let SaleSummary { sale, title, .. } = request.app.seckills.summary(request.id()).await?;
    let filter = request.ticket_filter().await?;
    let status = filter.status.map_or("every".into(), |status| format!("every {}", status.words()));
    let found = filter.search.as_ref().map(|search| format!(" that matches “{}”", search.text));
    let back = request.tickets_link("");
    let dialog = Dialog::new(&request, format!("Export tickets of {title}"), "Download", &back)
        .about(format!(
            "The file has {} ticket{}, with emails and addresses. Its times are in UTC.",
            status.to_lowercase(),
            found.unwrap_or_default()
        ))
        .download()
        .field(format_field());
    let act = async {
        let format = chosen_format(&request)?;
        let file = request.app.seckills.export_tickets(&request.actor(), filter, format).await?;
        Ok(attachment(&format!("tickets-{}", sale.id), file))
    };
    dialog.answer(act).await
}

pub async fn disqualify(request: AdminRequest) -> Reply {
    let seckills = &request.app.seckills;
    let SaleSummary { sale, title, .. } = seckills.summary(request.id()).await?;
    let mut named = Vec::from_iter(request.input.names_after(TICKET_BOX).take(MAX_TICKETS_SHOWN));
    // The dialog shows them in the list's order.
    named.sort_by_cached_key(|id| TicketKey::within(id).map(|key| key.claim_id));
    let found = seckills.tickets_with_ids(&named).await?;
    let list = request.tickets_link("");
    let back = request.back_or(&list);
    if named.is_empty() {
        let refusal = UserError::invalid("ticketIds", "Tick the entries to disqualify first.");
        return Ok(request.run_action(async { Err(refusal.into()) }).await);
    }

    let about = "The ticked entries leave the draw, and their accounts cannot take part in this sale \
                 again. Entrants see that they were disqualified, but not why. This is final.";
    let checkbox = |id: &&str| {
        ticket_box(&request, id, found.iter().find(|listed| listed.ticket.id.is_named_by(id)))
    };
    let dialog = Dialog::new(&request, format!("Disqualify from {title}?"), "Disqualify", back)
        .about(about)
        .field(Field::text("reason", "Reason").hint("For staff and the audit log."))
        .fields(named.iter().map(checkbox))
        .destructive();
    let act = async {
        let mut ticked = named.clone();
        ticked.retain(|id| request.input.filled(&format!("{TICKET_BOX}{id}")).is_some());
        let reason = request.input.text("reason");
        seckills.disqualify(&request.actor(), sale.id, &ticked, reason).await?;
        let is_new = |listed: &&ListedTicket| {
            !listed.ticket.is_disqualified()
                && ticked.iter().any(|id| listed.ticket.id.is_named_by(id))
        };
        let count = found.iter().filter(is_new).count();
        let report = ActionReport::done(format!("Disqualified {}.", count.of("entrant")))
            .if_unchanged("They were disqualified already")
            .if_unchanged_say_who_did(sale.id, &[Action::EntriesDisqualified]);
        request.report(report, back).await
    };
    dialog.answer(act).await
}

/// Shows whose ticket this is and what it is for, so that the admin sees what they act on.
fn ticket_box(request: &AdminRequest, id: &str, listed: Option<&ListedTicket>) -> Field {
    let name = format!("{TICKET_BOX}{id}");
    let Some(listed) = listed else {
        return Field::checkbox(name, "An entry that has been withdrawn", true)
            .hint("Untick it to go on. If they have entered again, the list has their new entry.");
    };
    let ticket = &listed.ticket;
    let entered_at = request.time(&listed.taken_at());
    let mut hint = format!("{} × {}, entered {entered_at}", ticket.quantity, listed.sku());
    if let Some(to) = ticket.shipping_address().filter(|_| request.sees_personal_data()) {
        hint += &format!(", for {}, {}", to.name, to.lines.join(", "));
    }
    if ticket.is_disqualified() {
        hint += ". Disqualified already";
    }
    Field::checkbox(name, request.name_of(&listed.customer), true).hint(hint)
}
