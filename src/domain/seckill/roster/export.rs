//! A sale's tickets as a file, for review and for mail. It is made as it is downloaded.

use std::sync::Arc;

use rust_decimal::Decimal;

use super::{ListedTicket, TicketFilter, keys};
use crate::{
    common::{
        error::Result,
        export_file::{self, Column, ExportFile, Format, RowBatch, column, joined},
        ids::OrderId,
        spreadsheet::Cell,
    },
    domain::{
        audit_log::{Action, Actor, Detail},
        order::Address,
        seckill::Seckills,
    },
    infra::db::page::PageRequest,
};

const TICKETS_AT_ONCE: usize = 1_000;

/// Scripts read columns by position, so a new one goes at the end.
const COLUMNS: &[Column<ListedTicket>] = &[
    column("ticket_id", |row| row.ticket.id.encode().into()),
    column("entry_id", |row| text(row.ticket.entry_id)),
    column("taken_at", |row| row.taken_at().into()),
    column("status", |row| row.ticket.status.to_string().into()),
    column("rejection_code", |row| text(row.ticket.rejection)),
    column("disqualification_reason", |row| row.disqualification_reason.as_deref().into()),
    column("waitlist_position", |row| row.ticket.waitlist_position.map(Decimal::from).into()),
    column("sku", |row| row.sku().into()),
    column("quantity", |row| row.ticket.quantity.into()),
    column("order_number", |row| text(row.order_number)),
    column("order_id", |row| text(row.ticket.order_id())),
    column("customer_id", |row| row.customer.id.to_string().into()),
    column("email", |row| row.customer.email.as_deref().into()),
    column("subject", |row| row.customer.subject.as_deref().into()),
    column("ship_name", |row| address(row).map(|to| to.name.as_str()).into()),
    column("ship_address", |row| address(row).map(|to| to.lines.join(", ")).into()),
    column("ship_city", |row| address(row).map(|to| to.city.as_str()).into()),
    column("ship_region", |row| address(row).and_then(|to| to.region.as_deref()).into()),
    column("ship_postal_code", |row| address(row).and_then(|to| to.postal_code.as_deref()).into()),
    column("ship_country", |row| address(row).map(|to| to.country_code.as_str()).into()),
    column("ship_phone", |row| address(row).and_then(|to| to.phone.as_deref()).into()),
    column("attributes", |row| joined(row.ticket.attributes(), ToString::to_string)),
];

impl Seckills {
    /// The tickets that [`Self::tickets`] would list. The file holds personal data, so its audit
    /// entry is written before any of it is sent.
    pub async fn export_tickets(
        self: &Arc<Self>,
        actor: &Actor,
        filter: TicketFilter,
        format: Format,
    ) -> Result<ExportFile> {
        let header = Vec::from_iter(COLUMNS.iter().map(|column| column.name));
        let batches = || {
            let this = self.clone();
            let filter = filter.clone();
            export_file::in_batches(move |after| this.clone().read_rows(filter.clone(), after))
        };
        let row_count = async {
            let at_most = keys::count(&mut *self.infra.db.conn().await?, filter.sale_id).await?;
            export_file::count_rows(at_most, batches()).await
        };
        let file = export_file::of(format, &header, batches(), row_count).await?;

        let status = filter.status.map_or("any".into(), |status| status.to_string());
        let search = if filter.search.is_some() { ", among those that a search found" } else { "" };
        let detail = Detail::Text { text: format!("Status: {status}{search}.") };
        let mut conn = self.infra.db.conn().await?;
        actor.log(&mut conn, Action::TicketsExported, filter.sale_id, detail).await?;
        Ok(file)
    }

    async fn read_rows(
        self: Arc<Self>,
        filter: TicketFilter,
        after: Option<OrderId>,
    ) -> Result<RowBatch<OrderId>> {
        let tickets =
            self.tickets(&filter, PageRequest::batch(TICKETS_AT_ONCE, after)).await?.items;
        let row = |listed| COLUMNS.iter().map(|column| (column.cell)(listed)).collect();
        Ok(RowBatch {
            rows: tickets.iter().map(row).collect(),
            last_key: tickets.last().map(|listed| listed.ticket.id.claim_id),
        })
    }
}

fn text(value: Option<impl ToString>) -> Cell {
    value.map(|value| value.to_string()).into()
}

fn address(listed: &ListedTicket) -> Option<&Address> {
    listed.ticket.shipping_address()
}
