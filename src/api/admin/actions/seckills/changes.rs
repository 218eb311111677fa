//! What an admin changed in the form for a sale's terms. Only that is saved, so that two admins who
//! edit different terms do not undo each other's work.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    items::{self, ItemRows},
    terms::{KEEP_CLOCK_TIMES, PAYMENT_WINDOW, TIME_SEALED, chosen_zone},
};
use crate::{
    api::admin::{input::Input, prelude::*},
    common::error::{ApiName, UserError, UserErrorCode, UserErrors},
    domain::seckill::Terms,
};

/// What the admin did with one term.
#[derive(Clone, Copy)]
enum TermEdit<T> {
    LeftAlone,
    Cleared,
    Set(T),
}

impl<T> TermEdit<T> {
    /// Builds the edit for a field that the admin changed: `None` means that they cleared it.
    fn to(value: Option<T>) -> Self {
        value.map_or(Self::Cleared, Self::Set)
    }

    /// Reads the edit of the field `name`. Calls `parse` with that name only if the field has
    /// changed and is not empty.
    fn read(input: &Input, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Self {
        if !input.is_changed(name) {
            return Self::LeftAlone;
        }
        Self::to(input.filled(name).and_then(|_| parse(name)))
    }

    fn new_value(self) -> Option<T> {
        match self {
            Self::Set(value) => Some(value),
            Self::LeftAlone | Self::Cleared => None,
        }
    }

    fn apply_to_optional(self, term: &mut Option<T>) {
        match self {
            Self::LeftAlone => {}
            Self::Cleared => *term = None,
            Self::Set(value) => *term = Some(value),
        }
    }

    fn apply_to_required(self, term: &mut T) {
        if let Self::Set(value) = self {
            *term = value;
        }
    }
}

/// What the admin did with the time at which a draw's entries open.
#[derive(Clone, Copy)]
enum Opening {
    Edited(TermEdit<DateTime<Utc>>),
    /// The field is empty, so entries open as soon as shoppers see the sale.
    OnceVisible,
}

/// The admin's edit of each term. In a new sale's form, every filled field counts as changed.
pub struct Changes {
    now: DateTime<Utc>,
    zone: TermEdit<Tz>,
    name: TermEdit<String>,
    items: ItemRows,
    visible_from: TermEdit<DateTime<Utc>>,
    early_access_at: TermEdit<DateTime<Utc>>,
    entries_open_at: Opening,
    entries_close_at: TermEdit<DateTime<Utc>>,
    seal_seconds: TermEdit<i32>,
    starts_at: TermEdit<DateTime<Utc>>,
    ends_at: TermEdit<DateTime<Utc>>,
    pass_required: TermEdit<bool>,
    per_customer_limit: TermEdit<i32>,
    payment_window_seconds: TermEdit<i32>,
}

impl Changes {
    pub fn read(request: &AdminRequest) -> Result<Self> {
        let input = &request.input;
        let mut errors = UserErrors::default();
        let zone = errors.check(chosen_zone(request)).unwrap_or(request.zone());

        let visible_from = read_time(input, "visibleFrom", zone, &mut errors);
        let early_access_at = read_time(input, "earlyAccessAt", zone, &mut errors);
        let typed_opening = read_time(input, "entriesOpenAt", zone, &mut errors);
        let entries_close_at = read_time(input, "entriesCloseAt", zone, &mut errors);
        let starts_at = read_time(input, "startsAt", zone, &mut errors);
        let ends_at = read_time(input, "endsAt", zone, &mut errors);
        let is_draw = errors.check(input.choice("isDraw")).flatten().unwrap_or(false);
        for name in ["startsAt", "endsAt"] {
            let is_needed = input.is_changed(name) || (is_draw && name == "startsAt");
            if is_needed && input.filled(name).is_none() {
                errors.push(UserError::invalid(name, "Enter a date and a time."));
            }
        }
        let entries_open_at = if is_draw {
            opening_of_draw(input, typed_opening, visible_from)
        } else {
            Opening::Edited(errors.check(no_opening(input)).unwrap_or(TermEdit::LeftAlone))
        };

        let name = TermEdit::read(input, "name", |name| input.filled(name).map(String::from));
        let items = ItemRows::read(input, &mut errors);
        let pass_required =
            TermEdit::read(input, "passRequired", |name| errors.check(input.choice(name))?);
        // The limit is required, so an empty field is parsed too, which reports an error.
        let per_customer_limit = if input.is_changed("perCustomerLimit") {
            TermEdit::to(errors.check(input.integer("perCustomerLimit")))
        } else {
            TermEdit::LeftAlone
        };
        let payment_window_seconds =
            TermEdit::read(input, PAYMENT_WINDOW, |name| errors.check(input.seconds(name)));
        let seal_seconds =
            TermEdit::read(input, TIME_SEALED, |name| errors.check(input.seconds(name)));
        errors.finish()?;
        Ok(Self {
            now: request.now,
            zone: TermEdit::read(input, "zone", |_| Some(zone)),
            name,
            items,
            visible_from,
            early_access_at,
            entries_open_at,
            entries_close_at,
            seal_seconds,
            starts_at,
            ends_at,
            pass_required,
            per_customer_limit,
            payment_window_seconds,
        })
    }

    pub fn start_of_new_sale(&self) -> DateTime<Utc> {
        self.starts_at.new_value().unwrap_or(once_visible(self.visible_from.new_value(), self.now))
    }

    /// Whether saving would open a draw's entries at once. `visible_from` is the stored term.
    pub fn opens_entries_now(&self, mut visible_from: Option<DateTime<Utc>>) -> bool {
        self.visible_from.apply_to_optional(&mut visible_from);
        match self.entries_open_at {
            Opening::Edited(edit) => edit.new_value().is_some_and(|at| at <= self.now),
            Opening::OnceVisible => once_visible(visible_from, self.now) <= self.now,
        }
    }

    /// Applies the edits to `terms`. Returns the form's row number for each resulting item, so that
    /// an error about an item can be shown on its row.
    pub fn apply(self, terms: &mut Terms) -> Vec<usize> {
        self.name.apply_to_optional(&mut terms.name);
        self.visible_from.apply_to_optional(&mut terms.visible_from);
        self.early_access_at.apply_to_optional(&mut terms.early_access_at);
        match self.entries_open_at {
            Opening::Edited(edit) => edit.apply_to_optional(&mut terms.entries_open_at),
            Opening::OnceVisible => {
                terms.entries_open_at = Some(once_visible(terms.visible_from, self.now));
            }
        }
        self.zone.apply_to_optional(&mut terms.zone);
        self.entries_close_at.apply_to_optional(&mut terms.entries_close_at);
        self.seal_seconds.apply_to_optional(&mut terms.seal_seconds);
        self.starts_at.apply_to_required(&mut terms.starts_at);
        self.ends_at.apply_to_required(&mut terms.ends_at);
        self.pass_required.apply_to_required(&mut terms.pass_required);
        self.per_customer_limit.apply_to_required(&mut terms.per_customer_limit);
        self.payment_window_seconds.apply_to_optional(&mut terms.payment_window_seconds);
        self.items.apply(&mut terms.items)
    }
}

fn read_time(
    input: &Input,
    name: &str,
    zone: Tz,
    errors: &mut UserErrors,
) -> TermEdit<DateTime<Utc>> {
    // A time that was left alone keeps its instant in a new zone, unless the admin asks otherwise.
    let is_moved = input.is_changed("zone") && input.filled(KEEP_CLOCK_TIMES).is_some();
    if is_moved && input.filled(name).is_some() {
        return TermEdit::to(errors.check(input.time(name, zone)));
    }
    TermEdit::read(input, name, |name| errors.check(input.time(name, zone)))
}

/// When shoppers first see a sale that is saved now.
fn once_visible(visible_from: Option<DateTime<Utc>>, now: DateTime<Utc>) -> DateTime<Utc> {
    visible_from.map_or(now, |from| from.max(now))
}

/// A sale is a draw exactly when `entries_open_at` is set, so a draw has it even if its field is
/// empty.
fn opening_of_draw(
    input: &Input,
    typed: TermEdit<DateTime<Utc>>,
    visible_from: TermEdit<DateTime<Utc>>,
) -> Opening {
    let is_left_alone = matches!((typed, visible_from), (TermEdit::LeftAlone, TermEdit::LeftAlone))
        && !input.is_changed("isDraw");
    if is_left_alone || input.filled("entriesOpenAt").is_some() {
        Opening::Edited(typed)
    } else {
        Opening::OnceVisible
    }
}

/// The edit of `entries_open_at` in a form that does not choose a draw.
fn no_opening(input: &Input) -> Result<TermEdit<DateTime<Utc>>, UserError> {
    if input.is_changed("entriesOpenAt") && input.filled("entriesOpenAt").is_some() {
        let message = "Only a draw has entries. Clear this, or choose winners by a draw.";
        return Err(UserError::invalid("entriesOpenAt", message));
    }
    Ok(if input.is_changed("isDraw") { TermEdit::Cleared } else { TermEdit::LeftAlone })
}

/// Adapts the domain's errors to the form: maps item paths to field names, and rewords the messages
/// that use API terms.
pub fn in_form_words(error: Error, row_of_each_item: &[usize]) -> Error {
    let mut error = error.map_fields(|path| items::field_for(path, row_of_each_item));
    if let Error::User(errors) = &mut error {
        for UserError { code, field, message, .. } in errors {
            match (*code, field.as_deref()) {
                (UserErrorCode::InvalidInput, Some(PAYMENT_WINDOW)) => {
                    *message = "Enter a time from one second to a year.".into();
                }
                (UserErrorCode::InvalidInput, Some(TIME_SEALED)) => {
                    *message = "Only a draw has this, and it is from 3 seconds to a day.".into();
                }
                _ => {}
            }
            // `Dialog` replaces an argument's name with its field's label. Once a sale has opened,
            // its form has no `startsAt` field, so supply that label here.
            let starts_at = ApiName::Argument("startsAt".into());
            message.reword(|name| (*name == starts_at).then(|| "Start".into()));
        }
    }
    error
}
