//! Exports for accountants and packers. `orders` has a row for each order, `lines` has one for each
//! of their lines, `to_ship` for each line that is due, and `money` for each `movement` of money.
//!
//! `order_batches` and `money` read a batch at a time, and `export_file` makes a file of them.

mod lines;
mod money;
mod movement;
mod order_batches;
mod orders;
mod to_ship;

use futures_util::{Stream, StreamExt};

use self::money::MoneyFilter;
use super::{Filter, Orders};
use crate::{
    common::{
        error::Result,
        export_file::{self, ExportFile, Format, Row},
        time::Period,
    },
    domain::{
        audit_log::{Action, Actor, Detail},
        payment::PaymentFilter,
    },
};

impl Orders {
    /// The orders that [`Self::page`] would list, oldest first.
    pub async fn export(
        &self,
        actor: &Actor,
        filter: Filter,
        format: Format,
    ) -> Result<ExportFile> {
        let description = format!("Orders: {filter}.");
        let read = || order_batches::of(self.infra.db.clone(), filter.clone(), orders::rows);
        self.logged_file(actor, description, format, &orders::header(), read).await
    }

    /// The lines of the orders that [`Self::export`] would have.
    pub async fn export_lines(
        &self,
        actor: &Actor,
        filter: Filter,
        format: Format,
    ) -> Result<ExportFile> {
        let description = format!("Order lines. Orders: {filter}.");
        let read = || order_batches::of(self.infra.db.clone(), filter.clone(), lines::rows);
        self.logged_file(actor, description, format, &lines::HEADER, read).await
    }

    /// The lines that are due, of the orders that [`Self::export`] would have.
    pub async fn export_to_ship(
        &self,
        actor: &Actor,
        filter: Filter,
        format: Format,
    ) -> Result<ExportFile> {
        let description = format!("Lines to ship. Orders: {filter}.");
        let read = || order_batches::of(self.infra.db.clone(), filter.clone(), to_ship::rows);
        self.logged_file(actor, description, format, &to_ship::HEADER, read).await
    }

    /// Exports the money that arrived in `period`, and then the money that went back, for the
    /// orders that match `filter`. An empty filter also includes payments that have no order.
    pub async fn export_money(
        &self,
        actor: &Actor,
        filter: Filter,
        period: Period,
        format: Format,
    ) -> Result<ExportFile> {
        let description = format!("Payments and refunds {period}. Orders: {filter}.");
        let filter = MoneyFilter { orders: filter, period, ..MoneyFilter::default() };
        let read = || {
            let payments = money::payment_batches(self.infra.db.clone(), filter.clone());
            payments.chain(money::money_back_batches(self.infra.db.clone(), filter.clone()))
        };
        self.logged_file(actor, description, format, &movement::HEADER, read).await
    }

    /// A list of payments, with the columns of [`Self::export_money`] and without their refunds.
    pub async fn export_payments(
        &self,
        actor: &Actor,
        filter: PaymentFilter,
        format: Format,
    ) -> Result<ExportFile> {
        let description = format!("Payments: {filter}.");
        let filter = MoneyFilter { payments: filter, ..MoneyFilter::default() };
        let read = || money::payment_batches(self.infra.db.clone(), filter.clone());
        self.logged_file(actor, description, format, &movement::HEADER, read).await
    }

    /// The file holds personal data, so its audit entry is written before any of it is sent.
    async fn logged_file<Read>(
        &self,
        actor: &Actor,
        description: String,
        format: Format,
        header: &[&str],
        read: impl Fn() -> Read,
    ) -> Result<ExportFile>
    where
        Read: Stream<Item = Result<Vec<Row>>> + Send + 'static,
    {
        let file = export_file::of(format, header, read).await?;
        let mut conn = self.infra.db.conn().await?;
        actor
            .log(&mut conn, Action::OrdersExported, "", Detail::Text { text: description })
            .await?;
        Ok(file)
    }
}
