//! A sale's entrants, waiters and winners, with a search and a filter.

use strum::VariantArray;

use crate::{
    api::admin::{prelude::*, ticket_filter::TICKET_BOX},
    domain::seckill::{ListedTicket, SaleSummary, TicketStatus},
};

#[derive(Template)]
#[template(path = "admin/tickets.html")]
struct TicketsPage<'a> {
    request: &'a AdminRequest,
    summary: SaleSummary,
    tickets: Page<ListedTicket>,
}

impl TicketsPage<'_> {
    fn heading(&self) -> &'static str {
        if self.summary.sale.is_draw() { "Entrants" } else { "Winners and waiters" }
    }

    /// The statuses that the list can show in this kind of sale.
    fn statuses(&self) -> &'static [TicketStatus] {
        use TicketStatus::*;
        let is_draw = self.summary.sale.is_draw();
        if is_draw { TicketStatus::VARIANTS } else { &[Waitlisted, Confirmed, Rejected] }
    }

    fn is_in_review(&self) -> bool {
        let sale = &self.summary.sale;
        sale.beacon().is_some() && !sale.is_list_fixed(self.request.now)
    }

    /// Whether this login can disqualify any of the page's tickets now.
    fn can_disqualify(&self) -> bool {
        self.request.may("/admin/seckills/{id}/tickets/disqualify")
            && self.is_in_review()
            && self.tickets.items.iter().any(|row| row.ticket.status == TicketStatus::Entered)
    }
}

pub async fn list(request: AdminRequest) -> Reply {
    let seckills = &request.app.seckills;
    let summary = seckills.summary(request.id()).await?;
    let tickets = seckills.tickets(&request.ticket_filter().await?, request.page("after")?).await?;
    request.show(TicketsPage { request: &request, summary, tickets })
}
