//! What anybody may see of a draw.

use std::sync::Arc;

use async_graphql::{Context, Object, SimpleObject};

use crate::{
    api::graphql::{
        context::shop,
        scalars::DateTime,
        shared::{PageInfo, lookup_cost, page_cost},
    },
    common::error::Result,
    domain::seckill::{
        Item, Sale,
        draw::{Draw, PublishedEntry},
    },
    infra::db::page::PageRequest,
};

pub struct SeckillDraw {
    pub draw: Draw,
    pub sale: Arc<Sale>,
}

/// A draw that anybody can check. Entries are ranked by the ascending hex SHA-256 of
/// `<seed>:<entryId>`. In rank order, each entry wins its `quantity`, or what is left of its item
/// if that is less.
#[Object]
impl SeckillDraw {
    async fn entries_open_at(&self) -> DateTime {
        self.draw.entries_open_at.into()
    }

    async fn entry_count(&self) -> i64 {
        self.draw.entry_count
    }

    /// How many entries staff have disqualified. They are not in `entryCount`, or in the list.
    async fn disqualified_count(&self) -> i64 {
        self.sale.disqualified_count
    }

    /// The hex SHA-256 of the text of `seed`. The seed is fixed before anybody enters.
    async fn commitment(&self) -> &str {
        &self.draw.commitment
    }

    /// The random text from which the ranking is computed. Null until the draw is made, for admins
    /// too.
    async fn seed(&self) -> Option<&str> {
        self.draw.seed.as_deref()
    }

    /// When the draw was made. Null until then.
    async fn drawn_at(&self) -> Option<DateTime> {
        self.sale.drawn_at.map(Into::into)
    }

    /// How many units of each item the draw had to give out. Empty until the draw is made.
    #[graphql(complexity = "10 * child_complexity")]
    async fn items(&self) -> Vec<SeckillDrawItem> {
        if self.sale.drawn_at.is_none() {
            return Vec::new();
        }
        let item = |item: &Item| SeckillDrawItem {
            sku: item.sku.to_string(),
            quantity: item.draw.units_drawn_for,
        };
        self.sale.items.iter().map(item).collect()
    }

    /// The entries, in rank order. Empty until the draw is made.
    #[graphql(complexity = "lookup_cost(page_cost(first, child_complexity))")]
    async fn entries(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<SeckillDrawEntryConnection> {
        let request = PageRequest::new(first, after.as_deref())?;
        let page = shop(ctx).seckills.entries(&self.sale, request).await?;
        let entry = |entry: &PublishedEntry| {
            let PublishedEntry { entry_id, item, quantity, won, .. } = *entry;
            let sku = self.sale.item(item)?.sku.to_string();
            Some(SeckillDrawEntry { entry_id: entry_id.to_string(), sku, quantity, won })
        };
        Ok(SeckillDrawEntryConnection {
            nodes: page.items.iter().filter_map(entry).collect(),
            page_info: (&page).into(),
        })
    }
}

/// The units of one item at the moment of the draw.
#[derive(SimpleObject)]
struct SeckillDrawItem {
    sku: String,
    quantity: i32,
}

/// One entry of a draw. It says nothing of who made it.
#[derive(SimpleObject)]
struct SeckillDrawEntry {
    entry_id: String,
    sku: String,
    /// The units that were asked for.
    quantity: i32,
    /// Whether the entry won in the draw itself. Later events, such as an expired order, do not
    /// change this.
    won: bool,
}

/// One page of a list.
#[derive(SimpleObject)]
struct SeckillDrawEntryConnection {
    nodes: Vec<SeckillDrawEntry>,
    page_info: PageInfo,
}
