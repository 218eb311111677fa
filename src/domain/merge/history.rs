//! Lists past and present merges, for the dashboard.

use super::{Merge, Merges, Status};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, MergeId},
        time::Timestamp,
    },
    domain::account::Customer,
    infra::db::{
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::cart_merges,
    },
};

/// Which merges to list. A field that is `None` does not narrow the list.
#[derive(Default)]
pub struct Filter {
    pub id: Option<MergeId>,
    pub customers: Option<Vec<CustomerId>>,
    pub status: Option<Status>,
}

pub struct MergeWithCustomer {
    pub merge: Merge,
    pub customer: Customer,
}

impl Merges {
    /// Lists a page of merges, newest first.
    pub async fn history(
        &self,
        filter: Filter,
        request: PageRequest<TimeKey<MergeId>>,
    ) -> Result<Page<MergeWithCustomer>> {
        use cart_merges::{created_at, customer_id, id, status};
        let newest = cart_merges::table.order((created_at.desc(), id.desc()));
        let mut query = newest.limit(request.limit()).select(Merge::as_select()).into_boxed();
        if let Some(wanted) = filter.id {
            query = query.filter(id.eq(wanted));
        }
        if let Some(wanted) = filter.customers {
            query = query.filter(customer_id.eq_any(wanted));
        }
        if let Some(wanted) = filter.status {
            query = query.filter(status.eq(wanted));
        }
        if let Some(past_cursor) = request.past_cursor((created_at, id), Direction::Descending) {
            query = query.filter(past_cursor);
        }
        let merges: Vec<Merge> = query.load(&mut self.infra.db.conn().await?).await?;
        let ids = merges.iter().map(|merge| merge.customer_id).collect();
        let customers = Customer::with_ids(&self.infra.db, ids).await?;
        let with_customer = |merge: Merge| {
            let customer = customers.iter().find(|customer| customer.id == merge.customer_id)?;
            Some(MergeWithCustomer { merge, customer: customer.clone() })
        };
        let items = merges.into_iter().filter_map(with_customer).collect();
        request
            .page(items, |MergeWithCustomer { merge, .. }| (Timestamp(merge.created_at), merge.id))
    }
}
