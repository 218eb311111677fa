//! The pages of discount codes: all of them, one code, and one uploaded list.

use chrono::{DateTime, Utc};

use crate::{
    api::admin::{
        prelude::*,
        wording::discount::{Fact, facts_of, reduction_in_words},
    },
    domain::discount::{Among, CodeList, DiscountCode, OrderSums, OrdersOf},
};

/// A badge, and the style sheet's class for its colour.
struct State {
    words: &'static str,
    tone: &'static str,
}

/// These methods serve the templates.
impl DiscountCode {
    fn state(&self, now: &DateTime<Utc>) -> State {
        let terms = &self.terms;
        if !terms.active {
            State { words: "Switched off", tone: "" }
        } else if terms.has_ended(*now) {
            State { words: "Ended", tone: "" }
        } else if !terms.is_public(*now) {
            State { words: "Not started", tone: "" }
        } else if self.is_used_up() {
            State { words: "Used up", tone: "warn" }
        } else {
            State { words: "Active", tone: "good" }
        }
    }

    fn gives(&self) -> String {
        reduction_in_words(&self.terms)
    }

    fn uses_left(&self) -> String {
        let left = self.terms.max_uses.map(|most| (most - self.held - self.used).max(0));
        left.map_or_else(|| "No cap".into(), |left| left.grouped())
    }
}

#[derive(Template)]
#[template(path = "admin/discounts.html")]
struct DiscountsPage<'a> {
    request: &'a AdminRequest,
    codes: Page<DiscountCode>,
    lists: Page<CodeList>,
}

/// The codes of uploaded lists would bury the others, so only a search shows them here.
pub async fn all(request: AdminRequest) -> Reply {
    let discounts = &request.app.discounts;
    let search = request.input.filled("q");
    let among = if search.is_some() { Among::All } else { Among::InNoList };
    let codes = discounts.page(request.page("after")?, among, search).await?;
    let lists = discounts.lists(request.page("afterList")?).await?;
    request.show(DiscountsPage { request: &request, codes, lists })
}

#[derive(Template)]
#[template(path = "admin/discount_code.html")]
struct CodePage<'a> {
    request: &'a AdminRequest,
    code: DiscountCode,
    facts: [Fact; 8],
    sums: Vec<OrderSums>,
}

pub async fn code(request: AdminRequest) -> Reply {
    let code = request.discount_code().await?;
    let facts = facts_of(&code.terms, |at| request.time(&at));
    let sums = request.app.discounts.order_sums(OrdersOf::Code(&code.code)).await?;
    request.show(CodePage { request: &request, code, facts, sums })
}

#[derive(Template)]
#[template(path = "admin/discount_list.html")]
struct ListPage<'a> {
    request: &'a AdminRequest,
    list: CodeList,
    codes: Page<DiscountCode>,
    sums: Vec<OrderSums>,
}

pub async fn list(request: AdminRequest) -> Reply {
    let discounts = &request.app.discounts;
    let list = request.discount_list().await?;
    let search = request.input.filled("q");
    let codes = discounts.page(request.page("after")?, Among::InList(&list.name), search).await?;
    let sums = discounts.order_sums(OrdersOf::List(&list.name)).await?;
    request.show(ListPage { request: &request, list, codes, sums })
}
