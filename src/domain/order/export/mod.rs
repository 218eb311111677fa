//! CSV exports for accounting. `orders` has a row for each order, `lines` has one for each of
//! their lines, and `money` has one for each `movement` of money.
//!
//! `order_batches` and `money` read a batch at a time, and `export_file` makes a file of them.

mod lines;
mod money;
mod movement;
mod order_batches;
mod orders;

use futures_util::{Stream, StreamExt};

use self::money::MoneyFilter;
use super::{Filter, Orders};
use crate::{
    common::{
        error::Result,
        export_file::{self, ExportFile, Row},
        time::Period,
    },
    domain::{
        audit_log::{Action, Actor, Detail},
        payment::PaymentFilter,
    },
};

impl Orders {
    /// The orders that [`Self::page`] would list, oldest first.
    pub async fn export(&self, actor: &Actor, filter: Filter) -> Result<ExportFile> {
        let description = format!("Orders: {filter}.");
        let batches = order_batches::of(self.infra.db.clone(), filter, orders::rows);
        self.logged_file(actor, description, &orders::header(), batches).await
    }

    /// The lines of the orders that [`Self::export`] would have.
    pub async fn export_lines(&self, actor: &Actor, filter: Filter) -> Result<ExportFile> {
        let description = format!("Order lines. Orders: {filter}.");
        let batches = order_batches::of(self.infra.db.clone(), filter, lines::rows);
        self.logged_file(actor, description, &lines::HEADER, batches).await
    }

    /// Exports the money that arrived in `period`, and then the money that went back, for the
    /// orders that match `filter`. An empty filter also includes payments that have no order.
    pub async fn export_money(
        &self,
        actor: &Actor,
        filter: Filter,
        period: Period,
    ) -> Result<ExportFile> {
        let description = format!("Payments and refunds {period}. Orders: {filter}.");
        let filter = MoneyFilter { orders: filter, period, ..MoneyFilter::default() };
        let payments = money::payment_batches(self.infra.db.clone(), filter.clone());
        let money_back = money::money_back_batches(self.infra.db.clone(), filter);
        self.logged_file(actor, description, &movement::HEADER, payments.chain(money_back)).await
    }

    /// A list of payments, with the columns of [`Self::export_money`] and without their refunds.
    pub async fn export_payments(
        &self,
        actor: &Actor,
        filter: PaymentFilter,
    ) -> Result<ExportFile> {
        let description = format!("Payments: {filter}.");
        let filter = MoneyFilter { payments: filter, ..MoneyFilter::default() };
        let payments = money::payment_batches(self.infra.db.clone(), filter);
        self.logged_file(actor, description, &movement::HEADER, payments).await
    }

    /// Writes the audit entry, and then returns the file. The entry comes first because the file
    /// holds personal data.
    async fn logged_file(
        &self,
        actor: &Actor,
        description: String,
        header: &[&str],
        batches: impl Stream<Item = Result<Vec<Row>>> + Send + 'static,
    ) -> Result<ExportFile> {
        let mut conn = self.infra.db.conn().await?;
        actor
            .log(&mut conn, Action::OrdersExported, "", Detail::Text { text: description })
            .await?;
        export_file::of(header, batches)
    }
}
