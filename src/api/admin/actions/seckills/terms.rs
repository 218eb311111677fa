//! Builds the fields of the form for a sale's terms. `terms` is `None` for a new sale.

use std::time::Duration;

use chrono::{DateTime, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::items;
use crate::{
    api::admin::{locale::field_time_in, prelude::*},
    common::error::UserError,
    domain::seckill::{DEFAULT_SEAL_SECONDS, MAX_ITEMS, Terms},
};

pub const PAYMENT_WINDOW: &str = "paymentWindowSeconds";
pub const TIME_SEALED: &str = "sealSeconds";
pub const KEEP_CLOCK_TIMES: &str = "keepClockTimes";

pub fn all_fields<'a>(
    dialog: Dialog<'a>,
    request: &AdminRequest,
    terms: Option<&Terms>,
) -> Dialog<'a> {
    let zone = shown_zone(request, terms);
    let time = |name, label, value_in: fn(&Terms) -> Option<DateTime<Utc>>| {
        time_field(zone, name, label, terms.and_then(value_in))
    };
    let mut start = time("startsAt", "Start", |terms| Some(terms.starts_at));
    let mut end = time("endsAt", "End", |terms| Some(terms.ends_at));
    if terms.is_none() {
        start = start.optional().hint(
            "If empty, as soon as shoppers see it. A draw needs one: its entries are sealed then.",
        );
        end = end.optional().hint("If empty, an hour after the start.");
    }
    // Entries that open when the sale appears are shown as empty, so they move with "Hidden until".
    let own_opening =
        |terms: &Terms| terms.entries_open_at.filter(|at| Some(*at) != terms.visible_from);
    let entries_open = time("entriesOpenAt", "Entries open", own_opening)
        .optional()
        .hint("For a draw. If empty, as soon as shoppers see it.");
    let entries_close = time("entriesCloseAt", "Entries close", |terms| terms.entries_close_at)
        .optional()
        .hint("If empty, at the start. Close sooner to review the entrants.");
    let time_sealed = length_field(TIME_SEALED, "Time sealed", terms.and_then(|terms| terms.seal_seconds))
        .hint(format!(
            "From the start to the draw, for people to note the list's hash. If empty, {DEFAULT_SEAL_SECONDS}s."
        ));
    let hidden_until = time("visibleFrom", "Hidden until", |terms| terms.visible_from)
        .optional()
        .hint("If empty, shoppers see it at once.");
    let early_access = time("earlyAccessAt", "Early access", |terms| terms.early_access_at)
        .optional()
        .hint("Pass holders may buy from then.");

    let ways_to_win = [(false, "First come, first served"), (true, "By a draw")];
    let is_draw = terms.is_some_and(|terms| terms.entries_open_at.is_some());
    let winners = Field::select("isDraw", "Winners", ways_to_win).value(is_draw).half();

    let audiences = [(false, "Everybody"), (true, "Pass holders only")];
    let pass_required = terms.is_some_and(|terms| terms.pass_required);
    let open_to = Field::select("passRequired", "Open to", audiences).value(pass_required).half();

    let limit = terms.map_or(1, |terms| terms.per_customer_limit);
    dialog
        .field(name_field(terms))
        .fields(items::fields(&request.input, terms, 1..=1))
        .folded("More items, such as sizes", items::fields(&request.input, terms, 2..=10))
        .folded("Items 11 to 50", items::fields(&request.input, terms, 11..=MAX_ITEMS))
        .fields([winners, entries_open, start, end])
        .fields([zone_field(zone), payment_window_field(request, terms)])
        .fields(terms.map(|_| keep_clock_times_field()))
        .field(Field::text("perCustomerLimit", "Units per customer").value(limit).half())
        .field(hidden_until)
        .folded("Review and seal of a draw", [entries_close, time_sealed])
        .folded("Passes and early access", [open_to, early_access])
}

/// Adds only the fields that can still be edited after the sale has opened.
pub fn fields_once_open<'a>(
    dialog: Dialog<'a>,
    request: &AdminRequest,
    terms: &Terms,
) -> Dialog<'a> {
    let zone = shown_zone(request, Some(terms));
    dialog.fields([
        name_field(Some(terms)),
        time_field(zone, "endsAt", "End", Some(terms.ends_at)),
        zone_field(zone),
        payment_window_field(request, Some(terms)),
        keep_clock_times_field(),
    ])
}

fn name_field(terms: Option<&Terms>) -> Field {
    let name = terms.and_then(|terms| terms.name.as_deref()).unwrap_or_default();
    Field::text("name", "Name").value(name).optional().hint("If empty, that of the first product.")
}

fn time_field(
    zone: Tz,
    name: &'static str,
    label: &'static str,
    at: Option<DateTime<Utc>>,
) -> Field {
    Field::time(name, label).value(at.map(|at| field_time_in(zone, at)).unwrap_or_default()).half()
}

/// The zone in which the form opens: the sale's own, or else the dashboard's.
fn shown_zone(request: &AdminRequest, terms: Option<&Terms>) -> Tz {
    terms.and_then(|terms| terms.zone).unwrap_or(request.zone())
}

fn keep_clock_times_field() -> Field {
    Field::checkbox(KEEP_CLOCK_TIMES, "Keep the clock times in a new zone", false)
        .hint("This moves the sale: 20:00 in the old zone becomes 20:00 in the new one.")
}

fn zone_field(shown: Tz) -> Field {
    let zones = TZ_VARIANTS.iter().map(|zone| (zone, zone));
    Field::select("zone", "Time zone", zones)
        .value(shown)
        .hint("Of every time in this form.")
        .half()
}

fn payment_window_field(request: &AdminRequest, terms: Option<&Terms>) -> Field {
    let hint = format!("Such as 90s or 10m. If empty, {}.", request.app.orders.time_to_pay.brief());
    let seconds = terms.and_then(|terms| terms.payment_window_seconds);
    length_field(PAYMENT_WINDOW, "Time to pay", seconds).hint(hint)
}

/// An optional field for a length of time.
fn length_field(name: &'static str, label: &'static str, seconds: Option<i32>) -> Field {
    let length = seconds.map(|seconds| Duration::from_secs(seconds.unsigned_abs().into()));
    let shown = length.map(|length| humantime::format_duration(length).to_string());
    Field::text(name, label).value(shown.unwrap_or_default()).optional().half()
}

/// The zone in which the form's times were typed.
pub fn chosen_zone(request: &AdminRequest) -> Result<Tz, UserError> {
    Ok(request.input.choice("zone")?.unwrap_or(request.zone()))
}
