//! The list of cart merges with their statistics and the idle carts, and one merge's page with its carts.

use strum::VariantArray;

use crate::{
    api::admin::prelude::*,
    domain::{
        account::{Customer, CustomerKind, Search},
        cart::{
            Choices, Line,
            idle::{IdleCart, IdleTotal, SHOWN_DAYS},
        },
        merge::{
            Merge, MergeOutcome, Status,
            history::{Filter, MergeWithCustomer},
        },
    },
    infra::{db::page::PageRequest, stats::History},
};

const OUTCOME_LINES: [RateLine<MergeOutcome>; 5] = [
    RateLine { label: MergeOutcome::Automatic, name: "Automatic", color: Color::Accent },
    RateLine { label: MergeOutcome::Accepted, name: "Accepted", color: Color::Good },
    RateLine { label: MergeOutcome::Declined, name: "Declined", color: Color::Warn },
    RateLine { label: MergeOutcome::Undone, name: "Undone", color: Color::Bad },
    RateLine { label: MergeOutcome::Expired, name: "Expired", color: Color::Muted },
];

/// Counts the merges that took effect, whether or not the customer was asked.
pub fn count_applied(history: &History) -> i64 {
    history.sum_of(&[Metric::Merge], &[MergeOutcome::Automatic, MergeOutcome::Accepted]).total()
}

#[derive(Template)]
#[template(path = "admin/merges.html")]
struct MergesPage<'a> {
    request: &'a AdminRequest,
    history: &'a History,
    charts: [Chart; 2],
    /// The customers that the search found.
    customers: Vec<Customer>,
    merges: Page<MergeWithCustomer>,
    idle_totals: Vec<IdleTotal>,
    idle_carts: Page<IdleCart>,
}

pub async fn list(request: AdminRequest) -> Reply {
    let request = &request;
    let app = &request.app;
    let history = &request.history(&[Metric::Merge, Metric::MergeDelay]).await?;
    let customers = match request.search_text()? {
        Some(text) => Some(accounts_matching(request, text).await?),
        None => None,
    };
    let filter = Filter {
        id: None,
        customers: customers
            .as_ref()
            .map(|found| found.iter().map(|customer| customer.id).collect()),
        status: request.input.choice("status")?,
    };
    let merges = app.merges.history(filter, request.page("after")?).await?;
    let charts = [
        Chart::of_rate_lines(request, history, "Outcomes", Metric::Merge, &OUTCOME_LINES),
        Chart::of_durations(request, history, "Queue delay", Metric::MergeDelay),
    ];
    request.show(MergesPage {
        request,
        history,
        charts,
        customers: customers.unwrap_or_default(),
        merges,
        idle_totals: app.idle_carts.totals().await?,
        idle_carts: app.idle_carts.list(request.page("idle_after")?).await?,
    })
}

/// Finds the customers that `text` names, leaving out guests, who have no merges.
async fn accounts_matching(request: &AdminRequest, text: &str) -> Result<Vec<Customer>> {
    let profiles = request.customer_search(text).run(&request.app.db, Search::USUAL_LIMIT).await?;
    let accounts = profiles.into_iter().filter(|profile| profile.kind() != CustomerKind::Guest);
    Ok(accounts.map(|profile| profile.customer).collect())
}

#[derive(Template)]
#[template(path = "admin/merge.html")]
struct MergePage<'a> {
    request: &'a AdminRequest,
    merge: Merge,
    customer: Customer,
}

/// A line of the account's cart after the merge.
struct MergedLine {
    line: Line,
    units_gained: i32,
}

impl MergePage<'_> {
    fn result_title(&self) -> &'static str {
        match self.merge.status {
            Status::Applied => "Result",
            Status::Offered => "Result, if accepted now",
            Status::Pending => "Result, once applied",
            Status::Undone => "Result, until it was undone",
            Status::Declined | Status::Expired => "Result, had it been applied",
        }
    }

    /// Says which currency a cart was in, and whether it had a discount code.
    fn terms(&self, choices: &Choices) -> String {
        let currency = choices.currency.unwrap_or(self.request.app.currency);
        let code = if choices.discount_code.is_some() { ", with a code" } else { "" };
        format!("{currency}{code}")
    }

    /// Whether this guest line was excluded from the merge, because the customer accepted only
    /// other lines.
    fn is_left_out(&self, line: &Line) -> bool {
        self.merge.steps.iter().all(|step| !step.is_about(line))
    }

    /// The account's cart after the merge: first the lines that it already had, and then those that
    /// only the guest cart had.
    fn merged_lines(&self) -> Vec<MergedLine> {
        let Merge { account_lines, guest_lines, steps, .. } = &self.merge;
        let merged = |line: &Line, quantity_before: i32| {
            let step = steps.iter().find(|step| step.is_about(line));
            let quantity = step.map_or(quantity_before, |step| step.result);
            (quantity > 0).then(|| MergedLine {
                line: Line { quantity, ..line.clone() },
                units_gained: quantity - quantity_before,
            })
        };
        let is_new = |line: &&Line| account_lines.iter().all(|old| !old.is_like(line));
        let old = account_lines.iter().filter_map(|line| merged(line, line.quantity));
        let new = guest_lines.iter().filter(is_new).filter_map(|line| merged(line, 0));
        old.chain(new).collect()
    }
}

pub async fn show(request: AdminRequest) -> Reply {
    let filter = Filter { id: Some(request.id()), ..Filter::default() };
    let mut found = request.app.merges.history(filter, PageRequest::new(None, None)?).await?;
    let missing = Error::NotFound("There is no such merge. Merges are kept for 90 days.");
    let MergeWithCustomer { merge, customer } = found.items.pop().ok_or(missing)?;
    let merge = request.app.merges.with_fresh_preview(merge).await?;
    request.show(MergePage { request: &request, merge, customer })
}
