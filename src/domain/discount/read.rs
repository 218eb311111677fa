//! What admins read of codes. It comes from Postgres, so the counts are exact.

use diesel::sql_types::{BigInt, Text};

use super::{
    Discounts,
    code::{DiscountCode, normal_code},
    list::CodeList,
};
use crate::{
    common::{
        error::Result,
        money::{Amount, Currency},
    },
    infra::db::{
        page::{Page, PageRequest},
        prelude::*,
        schema::{discount_codes, discount_lists},
        statement,
    },
};

/// Which codes to list.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    All,
    InNoList,
    InList(&'a str),
}

/// Whose orders to add up.
#[derive(Clone, Copy)]
pub enum OrdersOf<'a> {
    Code(&'a str),
    List(&'a str),
}

/// The orders in one currency that hold or have paid a use. Refunds are not taken off.
#[derive(QueryableByName)]
pub struct OrderSums {
    #[diesel(sql_type = Text)]
    pub currency: Currency,
    #[diesel(sql_type = BigInt)]
    pub unpaid_orders: i64,
    #[diesel(sql_type = BigInt)]
    pub unpaid_discount: Amount,
    #[diesel(sql_type = BigInt)]
    pub paid_orders: i64,
    #[diesel(sql_type = BigInt)]
    pub paid_discount: Amount,
    #[diesel(sql_type = BigInt)]
    pub paid_total: Amount,
}

impl Discounts {
    pub async fn find(&self, text: &str) -> Result<Option<DiscountCode>> {
        let Ok(code) = normal_code("code", text) else { return Ok(None) };
        let row = discount_codes::table.find(code).select(DiscountCode::as_select());
        Ok(row.get_result(&mut self.infra.db.conn().await?).await.optional()?)
    }

    /// Lists codes in alphabetical order. Each page is one range of an index, however many there are.
    pub async fn page(
        &self,
        request: PageRequest<String>,
        among: Among<'_>,
        beginning: Option<&str>,
    ) -> Result<Page<DiscountCode>> {
        let code = discount_codes::code;
        let mut query = discount_codes::table.order(code).limit(request.limit()).into_boxed();
        query = match among {
            Among::All => query,
            Among::InNoList => query.filter(discount_codes::list.is_null()),
            Among::InList(name) => query.filter(discount_codes::list.eq(name.to_owned())),
        };
        if let Some(text) = beginning {
            let Ok(first) = normal_code("q", text) else {
                return request.page(Vec::new(), |row: &DiscountCode| row.code.clone());
            };
            let last = format!("{first}{}", char::MAX);
            query = query.filter(code.between(first, last));
        }
        if let Some(after) = request.after.clone() {
            query = query.filter(code.gt(after));
        }
        let rows = query.select(DiscountCode::as_select());
        let rows: Vec<DiscountCode> = rows.load(&mut self.infra.db.conn().await?).await?;
        request.page(rows, |row| row.code.clone())
    }

    pub async fn find_list(&self, name: &str) -> Result<Option<CodeList>> {
        let row = discount_lists::table.find(name).select(CodeList::as_select());
        Ok(row.get_result(&mut self.infra.db.conn().await?).await.optional()?)
    }

    /// The uploaded lists, in the order of their names.
    pub async fn lists(&self, request: PageRequest<String>) -> Result<Page<CodeList>> {
        let after = request.after.clone().unwrap_or_default();
        let rows = discount_lists::table.filter(discount_lists::name.gt(after));
        let rows = rows.order(discount_lists::name).limit(request.limit());
        let rows = rows.select(CodeList::as_select());
        let rows: Vec<CodeList> = rows.load(&mut self.infra.db.conn().await?).await?;
        request.page(rows, |list| list.name.clone())
    }

    /// Adds the orders up by currency. Each sum is capped at `i64::MAX`.
    pub async fn order_sums(&self, of: OrdersOf<'_>) -> Result<Vec<OrderSums>> {
        let (code, list) = match of {
            OrdersOf::Code(code) => (Some(code.to_owned()), None),
            OrdersOf::List(name) => (None, Some(name.to_owned())),
        };
        let sums = statement(
            "WITH discounted AS (
                 SELECT currency, status, discount, total FROM orders WHERE discount_code = $code
                 UNION ALL
                 SELECT currency, status, discount, total
                 FROM orders JOIN discount_codes ON code = discount_code
                 WHERE discount_code IS NOT NULL AND list = $list
             ), kept AS (
                 SELECT currency, (status = 'PAID')::integer AS paid, discount, total FROM discounted
                 WHERE status IN ('PENDING_PAYMENT', 'PAID')
             )
             SELECT currency, sum(1 - paid) AS unpaid_orders, sum(paid) AS paid_orders,
                    least(sum(discount * (1 - paid)), $most::bigint)::bigint AS unpaid_discount,
                    least(sum(discount * paid), $most::bigint)::bigint AS paid_discount,
                    least(sum(total * paid), $most::bigint)::bigint AS paid_total
             FROM kept GROUP BY currency ORDER BY currency",
        )
        .bind("code", code)
        .bind("list", list)
        .bind("most", i64::MAX);
        Ok(sums.load(&mut self.infra.db.conn().await?).await?)
    }
}
