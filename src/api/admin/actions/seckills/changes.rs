//! What an admin changed in the form for a sale's terms. Only that is saved, so that two admins who
//! edit different terms do not undo each other's work.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    items::{self, ItemRows},
    terms::{PAYMENT_WINDOW, TIME_SEALED, chosen_zone},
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

/// The admin's edit of each term. In a new sale's form, every filled field counts as changed.
pub struct Changes {
    name: TermEdit<String>,
    items: ItemRows,
    visible_from: TermEdit<DateTime<Utc>>,
    early_access_at: TermEdit<DateTime<Utc>>,
    entries_open_at: TermEdit<DateTime<Utc>>,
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
        for name in ["startsAt", "endsAt"] {
            if input.is_changed(name) && input.filled(name).is_none() {
                errors.push(UserError::invalid(name, "Enter a date and a time."));
            }
        }
        let entries_open_at = opening_of_entries(request, typed_opening, zone, &mut errors);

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

    pub fn new_start(&self) -> Option<DateTime<Utc>> {
        match self.starts_at {
            TermEdit::Set(at) => Some(at),
            TermEdit::LeftAlone | TermEdit::Cleared => None,
        }
    }

    /// Applies the edits to `terms`. Returns the form's row number for each resulting item, so that
    /// an error about an item can be shown on its row.
    pub fn apply(self, terms: &mut Terms) -> Vec<usize> {
        self.name.apply_to_optional(&mut terms.name);
        self.visible_from.apply_to_optional(&mut terms.visible_from);
        self.early_access_at.apply_to_optional(&mut terms.early_access_at);
        self.entries_open_at.apply_to_optional(&mut terms.entries_open_at);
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
    // Changing the zone changes the instant, even if the time field itself is untouched.
    if input.is_changed("zone") && input.filled(name).is_some() {
        return TermEdit::to(errors.check(input.time(name, zone)));
    }
    TermEdit::read(input, name, |name| errors.check(input.time(name, zone)))
}

/// Derives the edit of `entries_open_at` from two fields, `isDraw` and `entriesOpenAt`. A sale is a
/// draw exactly when that term is set.
fn opening_of_entries(
    request: &AdminRequest,
    typed: TermEdit<DateTime<Utc>>,
    zone: Tz,
    errors: &mut UserErrors,
) -> TermEdit<DateTime<Utc>> {
    let input = &request.input;
    let is_draw = errors.check(input.choice("isDraw")).flatten().unwrap_or(false);
    match typed {
        TermEdit::Set(at) if is_draw => TermEdit::Set(at),
        TermEdit::Set(_) if input.is_changed("entriesOpenAt") => {
            let message = "Only a draw has entries. Clear this, or choose winners by a draw.";
            errors.push(UserError::invalid("entriesOpenAt", message));
            TermEdit::LeftAlone
        }
        TermEdit::LeftAlone if !input.is_changed("isDraw") => TermEdit::LeftAlone,
        // A draw with no time given takes entries from `visibleFrom`, or else from now.
        _ if is_draw => TermEdit::Set(input.time("visibleFrom", zone).unwrap_or(request.now)),
        _ => TermEdit::Cleared,
    }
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
