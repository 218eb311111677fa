//! What an admin changed in the form for a sale's terms. Only that is saved, so that two admins who
//! edit different terms do not undo each other's work.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    items::{self, ItemRows},
    terms::{PAYMENT_WINDOW, chosen_zone},
};
use crate::{
    api::admin::{input::Input, prelude::*},
    common::error::{ApiName, UserError, UserErrors},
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
    /// The change to a field that the admin has touched, and that now holds this value.
    fn to(value: Option<T>) -> Self {
        value.map_or(Self::Cleared, Self::Set)
    }

    /// `parse` is called only if the admin has typed something new.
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

/// In a new sale's form, whatever is filled in counts as changed.
pub struct Changes {
    name: TermEdit<String>,
    items: ItemRows,
    visible_from: TermEdit<DateTime<Utc>>,
    early_access_at: TermEdit<DateTime<Utc>>,
    entries_open_at: TermEdit<DateTime<Utc>>,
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
        // This term cannot be cleared, so an empty field is parsed too, and refused.
        let per_customer_limit = if input.is_changed("perCustomerLimit") {
            TermEdit::to(errors.check(input.integer("perCustomerLimit")))
        } else {
            TermEdit::LeftAlone
        };
        let payment_window_seconds =
            TermEdit::read(input, PAYMENT_WINDOW, |name| errors.check(input.seconds(name)));
        errors.finish()?;
        Ok(Self {
            name,
            items,
            visible_from,
            early_access_at,
            entries_open_at,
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

    /// Returns the form's row for each of the resulting items.
    pub fn apply(self, terms: &mut Terms) -> Vec<usize> {
        self.name.apply_to_optional(&mut terms.name);
        self.visible_from.apply_to_optional(&mut terms.visible_from);
        self.early_access_at.apply_to_optional(&mut terms.early_access_at);
        self.entries_open_at.apply_to_optional(&mut terms.entries_open_at);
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
    // The same digits in another zone are another time.
    if input.is_changed("zone") && input.filled(name).is_some() {
        return TermEdit::to(errors.check(input.time(name, zone)));
    }
    TermEdit::read(input, name, |name| errors.check(input.time(name, zone)))
}

/// The form has two fields for this one term: whether the sale is a draw, and when entries open.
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
        // Entries open at once, which for a hidden sale is as soon as it can be seen.
        _ if is_draw => TermEdit::Set(input.time("visibleFrom", zone).unwrap_or(request.now)),
        _ => TermEdit::Cleared,
    }
}

/// Puts each of the domain's errors at its row of the form, and in the form's words.
pub fn in_form_words(error: Error, row_of_each_item: &[usize]) -> Error {
    let mut error = error.map_fields(|path| items::field_for(path, row_of_each_item));
    if let Error::User(errors) = &mut error {
        for UserError { field, message, .. } in errors {
            if field.as_deref() == Some(PAYMENT_WINDOW) {
                *message = "Enter a time from one second to a year.".into();
            }
            // The form of a sale that has opened has no field to take this label from.
            let starts_at = ApiName::Argument("startsAt".into());
            message.reword(|name| (*name == starts_at).then(|| "Start".into()));
        }
    }
    error
}
