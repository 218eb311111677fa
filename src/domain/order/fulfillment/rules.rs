//! Validates a parcel that the shop reports. It may hold no unit that was sent or refunded before.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};

use crate::{
    common::error::{
        Message, Result, UserError, UserErrorCode, UserErrors, check_count, check_range, check_text,
    },
    domain::{
        catalog::stock::MAX_UNITS,
        order::{
            Order,
            model::{LineProgress, Parcel, ParcelLine, Standing, Tracking},
        },
    },
    infra::db::Json,
};

/// The most parcels that an order can have. They are all loaded whenever it is read.
const MAX_PARCELS: usize = 250;
const MAX_LINES: usize = 500;
const MAX_REFERENCE_CHARS: usize = 255;

pub struct NewParcel {
    pub reference: String,
    /// `None` stands for all that is due. A line that is named twice gets the sum.
    pub lines: Option<Vec<NewParcelLine>>,
    pub tracking: Tracking,
}

pub struct NewParcelLine {
    pub line_id: String,
    pub quantity: i32,
}

impl NewParcel {
    /// Checks all that does not depend on the order.
    pub(in crate::domain::order) fn normalize(&mut self) -> Result<()> {
        let mut user_errors = UserErrors::default();
        user_errors.check(check_text("reference", &self.reference, MAX_REFERENCE_CHARS));
        self.tracking.normalize(&mut user_errors);
        if let Some(lines) = &self.lines {
            check_count("lines", lines, MAX_LINES)?;
            if lines.is_empty() {
                user_errors.push(UserError::invalid("lines", "A parcel needs at least one unit."));
            }
            for (index, line) in lines.iter().enumerate() {
                let field = format_args!("lines.{index}.quantity");
                user_errors.check(check_range(field, line.quantity, 1..=MAX_UNITS));
            }
        }
        user_errors.finish()
    }
}

/// Checks that `new` describes the parcel that already has its reference.
pub fn check_is_repeat(order: &Order, known: &Parcel, new: &NewParcel) -> Result<()> {
    let has_same_lines = match &new.lines {
        Some(lines) => summed(&resolve(order, lines)?) == *known.lines,
        None => known.took_all_due,
    };
    if has_same_lines && new.tracking == *known.tracking {
        return Ok(());
    }
    let other = if has_same_lines { "other tracking details" } else { "other lines" };
    let message = format!("The order already has a parcel with this reference, and {other}.");
    Err(UserErrorCode::IdempotencyKeyReused.because(message).at("reference").into())
}

/// Makes the order's next parcel.
pub fn pack(order: &Order, new: &NewParcel, now: DateTime<Utc>) -> Result<Parcel> {
    check_order(order, now)?;
    let progress = order.progress();
    let all_due = all_due(&progress);
    let lines = match &new.lines {
        Some(lines) => {
            let lines = resolve(order, lines)?;
            check_units(&progress, &lines)?;
            summed(&lines)
        }
        None if all_due.is_empty() => return Err(nothing_due(order).into()),
        None => all_due.clone(),
    };
    let with_units = order.refunds().into_iter().filter(|refund| !refund.lines.is_empty());
    Ok(Parcel {
        order_id: order.id,
        position: order.parcels.last().map_or(0, |last| last.position + 1),
        reference: new.reference.clone(),
        took_all_due: lines == all_due,
        lines: Json(lines),
        tracking: Json(new.tracking.clone()),
        earlier_refunds: Json(with_units.map(|refund| refund.id).collect()),
        created_at: now,
    })
}

fn check_order(order: &Order, now: DateTime<Utc>) -> Result<(), UserError> {
    let message = match order.standing() {
        Standing::Unpaid => Message::from("Only a paid order can be shipped, and this one is ")
            .then_status(order.status_at(now))
            .then("."),
        Standing::MoneyBack => {
            "This order's money has gone back, by refunds or a lost dispute. Do not ship it.".into()
        }
        Standing::Erased => "This order's customer has been erased, with their address.".into(),
        Standing::Paid | Standing::PaidBeforeUpgrade if order.parcels.len() >= MAX_PARCELS => {
            let message = format!("An order can have at most {MAX_PARCELS} parcels.");
            return Err(UserErrorCode::LimitExceeded.because(message).at("orderId"));
        }
        Standing::Paid | Standing::PaidBeforeUpgrade => return Ok(()),
    };
    Err(UserErrorCode::InvalidState.because(message).at("orderId"))
}

fn all_due(progress: &[LineProgress]) -> Vec<ParcelLine> {
    let due = progress.iter().filter(|line| line.units.due > 0);
    due.map(|line| ParcelLine { position: line.position, quantity: line.units.due }).collect()
}

fn nothing_due(order: &Order) -> UserError {
    if order.can_take_a_parcel() {
        let message = "This order was paid before Rushcart recorded parcels, so it cannot know \
                       what is due. Name the parcel's lines.";
        return UserError::invalid("lines", message);
    }
    let message = "Every unit of this order has been sent or refunded.";
    UserErrorCode::InvalidState.because(message).at("orderId")
}

/// Finds the order's line for each of the `given` ones.
fn resolve(order: &Order, given: &[NewParcelLine]) -> Result<Vec<ParcelLine>> {
    let ids = order.lines.iter().map(|line| line.id().to_string());
    let positions: HashMap<String, usize> = ids.zip(0..).collect();
    let mut user_errors = UserErrors::default();
    let mut lines = Vec::new();
    for (index, NewParcelLine { line_id, quantity }) in given.iter().enumerate() {
        match positions.get(line_id) {
            Some(&position) => lines.push(ParcelLine { position, quantity: *quantity }),
            None => user_errors.push(UserError::invalid(
                format_args!("lines.{index}.lineId"),
                "The order has no line with this id.",
            )),
        }
    }
    user_errors.finish()?;
    Ok(lines)
}

fn check_units(progress: &[LineProgress], lines: &[ParcelLine]) -> Result<()> {
    let mut user_errors = UserErrors::default();
    let mut wanted_by_position = HashMap::<usize, i32>::new();
    for (index, packed) in lines.iter().enumerate() {
        let wanted = wanted_by_position.entry(packed.position).or_default();
        *wanted = wanted.saturating_add(packed.quantity);
        let LineProgress { line, units, .. } = &progress[packed.position];
        if *wanted > units.sendable {
            let sku = &line.sku;
            let left = units.sendable;
            let message = format!("Of {sku}, {left} can still be sent, and not {wanted}.");
            let error = UserError::invalid(format_args!("lines.{index}.quantity"), message);
            user_errors.push(error.for_sku(sku).with_available(left));
        }
    }
    user_errors.finish()
}

/// Lists each line once, in the order's own order, so that equal contents compare as equal.
fn summed(lines: &[ParcelLine]) -> Vec<ParcelLine> {
    let mut sums = BTreeMap::<usize, i32>::new();
    for line in lines {
        let sum = sums.entry(line.position).or_default();
        *sum = sum.saturating_add(line.quantity);
    }
    sums.into_iter().map(|(position, quantity)| ParcelLine { position, quantity }).collect()
}
