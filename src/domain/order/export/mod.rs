//! Exports for accountants and packers. `orders` has a row for each order, `lines` has one for each
//! of their lines, `to_ship` for each line that is due, and `money` for each `movement` of money.
//!
//! `order_files` and `money` read a batch at a time, and `export_file` makes a file of them.

mod lines;
mod money;
mod movement;
mod order_files;
mod orders;
mod to_ship;

use futures_util::StreamExt;

use self::money::MoneyFilter;
pub use self::order_files::OrderFile;
use super::{Filter, Orders};
use crate::{
    common::{
        error::{Result, UserErrorCode},
        export_file::{self, ExportFile, Format},
        time::Period,
    },
    domain::{
        audit_log::{Action, Actor, Detail},
        payment::PaymentFilter,
    },
};

impl Orders {
    /// A file about the orders that [`Self::page`] would list, oldest first.
    pub async fn export(
        &self,
        actor: &Actor,
        kind: OrderFile,
        filter: Filter,
        format: Format,
    ) -> Result<ExportFile> {
        check_is_complete(&filter)?;
        let db = &self.infra.db;
        let batches = kind.batches(db, &filter);
        let row_count = kind.row_count(db, &filter);
        let file = export_file::of(format, &kind.header(), batches, row_count).await?;
        self.log_export(actor, kind.description(&filter)).await?;
        Ok(file)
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
        check_is_complete(&filter)?;
        let description = format!("Payments and refunds {period}. Orders: {filter}.");
        let db = &self.infra.db;
        let filter = MoneyFilter { orders: filter, period, ..MoneyFilter::default() };
        let batches = || {
            let payments = money::payment_batches(db.clone(), filter.clone());
            payments.chain(money::money_back_batches(db.clone(), filter.clone())).boxed()
        };
        let row_count = async {
            let payments = money::count_payments(db, &filter).await?;
            let at_most = payments + money::count_all_money_back(db).await?;
            export_file::count_rows(at_most, batches()).await
        };
        let file = export_file::of(format, &movement::HEADER, batches(), row_count).await?;
        self.log_export(actor, description).await?;
        Ok(file)
    }

    /// A list of payments, with the columns of [`Self::export_money`] and without their refunds.
    pub async fn export_payments(
        &self,
        actor: &Actor,
        filter: PaymentFilter,
        format: Format,
    ) -> Result<ExportFile> {
        let description = format!("Payments: {filter}.");
        let db = &self.infra.db;
        let filter = MoneyFilter { payments: filter, ..MoneyFilter::default() };
        let batches = money::payment_batches(db.clone(), filter.clone());
        let row_count = money::count_payments(db, &filter);
        let file = export_file::of(format, &movement::HEADER, batches, row_count).await?;
        self.log_export(actor, description).await?;
        Ok(file)
    }

    /// A file holds personal data, so its audit entry is written before any of it is sent.
    async fn log_export(&self, actor: &Actor, description: String) -> Result<()> {
        let mut conn = self.infra.db.conn().await?;
        actor.log(&mut conn, Action::OrdersExported, "", Detail::Text { text: description }).await
    }
}

/// Refuses a search that may have missed orders. A list can warn of that, but a file cannot.
fn check_is_complete(filter: &Filter) -> Result<()> {
    if filter.search.as_ref().is_some_and(|matches| !matches.is_complete) {
        let message = "Some orders are still being indexed, so the file could lack orders that \
                       match the search. Try again shortly, or export without a search.";
        return Err(UserErrorCode::InvalidState.because(message).into());
    }
    Ok(())
}
