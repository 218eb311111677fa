//! Reads the filter for a sale's tickets from a query string. The list and its export share it.

use super::{links::link, prelude::*};
use crate::{
    common::ids::SaleId,
    domain::seckill::{ListedTicket, TicketFilter, TicketSearch},
};

const PARAMETERS: [&str; 2] = ["q", "status"];
/// The box that ticks a ticket is named with this, followed by the ticket's id.
pub const TICKET_BOX: &str = "ticket.";

impl AdminRequest {
    /// The filter for the sale that the route's `{id}` names.
    pub async fn ticket_filter(&self) -> Result<TicketFilter> {
        let mut search = None;
        if let Some(text) = self.search_text()? {
            let customers = self.customer_search(text).ids(&self.app.db).await?;
            search = Some(TicketSearch { text: text.into(), customers });
        }
        Ok(TicketFilter { sale_id: self.id(), status: self.input.choice("status")?, search })
    }

    /// The id by which this login knows a ticket. Pages must show no other.
    pub fn shown_ticket_id(&self, listed: &ListedTicket) -> String {
        listed.ticket.id.encode_for(self.shown_id(&listed.customer.id))
    }

    pub fn has_ticket_filter(&self) -> bool {
        PARAMETERS.iter().any(|name| self.input.filled(name).is_some())
    }

    /// A link to the sale's tickets, or to the page `below` them, that keeps this request's filter.
    pub fn tickets_link(&self, below: &str) -> String {
        let given = PARAMETERS.iter().filter_map(|name| Some((*name, self.input.filled(name)?)));
        let path = format!("/admin/seckills/{}/tickets{below}", self.id::<SaleId>());
        link(&path, &Vec::from_iter(given))
    }
}
