//! The page that shows which GraphQL root fields are slow or failing, over all instances.

use strum::VariantArray;

use crate::{
    api::{
        admin::{format::share, prelude::*},
        graphql::engine::{RootField, root_fields},
    },
    common::error::ErrorCode,
    infra::stats::{History, Series},
};

#[derive(Template)]
#[template(path = "admin/operations.html")]
struct OperationsPage<'a> {
    request: &'a AdminRequest,
    history: &'a History,
    /// The fields that were called, the slowest first.
    rows: Vec<Row>,
    chosen: Option<Chosen>,
}

/// One root field's figures over the page's range.
struct Row {
    field: RootField,
    calls: Series,
    p50_seconds: Option<f64>,
    p99_seconds: Option<f64>,
    /// The calls that failed by the shop's fault.
    failed: Series,
    /// The calls that failed by the caller's fault.
    refused: i64,
}

/// The field that the admin has chosen to chart.
struct Chosen {
    name: &'static str,
    charts: [Chart; 2],
    /// The codes that occurred.
    errors: Vec<ErrorCount>,
}

struct ErrorCount {
    code: ErrorCode,
    calls: i64,
}

pub async fn show(request: AdminRequest) -> Reply {
    let request = &request;
    let metrics = root_fields()
        .flat_map(|field| [Metric::FieldTime(field.name), Metric::FieldErrors(field.name)]);
    let metrics = Vec::from_iter(metrics);
    let history = &request.history(&metrics).await?;

    let mut rows = Vec::from_iter(root_fields().map(|field| Row::of(field, history)));
    let chosen = rows.iter().find(|row| row.field.name == request.input.text("field"));
    let chosen = chosen.map(|row| Chosen::of(row, request, history));
    rows.retain(|row| row.calls.total() > 0);
    let p99 = |row: &Row| row.p99_seconds.unwrap_or_default();
    rows.sort_by(|one, other| p99(other).total_cmp(&p99(one)));
    request.show(OperationsPage { request, history, rows, chosen })
}

impl Row {
    fn of(field: RootField, history: &History) -> Self {
        let time = Metric::FieldTime(field.name);
        let errors = [Metric::FieldErrors(field.name)];
        let failed = history.sum_of(&errors, &ErrorCode::OUR_FAULT);
        Self {
            field,
            calls: history.recorded(time),
            p50_seconds: history.percentile(time, 0.5),
            p99_seconds: history.percentile(time, 0.99),
            refused: history.sum(&errors).total() - failed.total(),
            failed,
        }
    }

    fn failed_share(&self) -> Option<f64> {
        share(self.failed.total(), self.calls.total())
    }
}

impl Chosen {
    fn of(row: &Row, request: &AdminRequest, history: &History) -> Self {
        let name = row.field.name;
        let calls = Chart::new(request, history, &format!("Calls of {name}"), Unit::Rate)
            .with_rate("Calls", Color::Accent, history, &row.calls)
            .with_rate("Failed", Color::Bad, history, &row.failed);
        let title = format!("Latency of {name}");
        let latency = Chart::of_durations(request, history, &title, Metric::FieldTime(name));
        let errors = ErrorCode::VARIANTS
            .iter()
            .map(|&code| ErrorCount { code, calls: history.total(Metric::FieldErrors(name), code) })
            .filter(|count| count.calls > 0);
        Self { name, charts: [latency, calls], errors: errors.collect() }
    }
}
