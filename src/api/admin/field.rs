//! One field of a dialog: a constructor for each kind of control, and methods that adjust it.

use std::fmt::Display;

/// The kind of control. Except for `Select` and `Textarea`, it displays as the `type` attribute of an `<input>`.
#[derive(Clone, Copy, Default, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum FieldKind {
    #[default]
    Text,
    Checkbox,
    DatetimeLocal,
    File,
    Hidden,
    Password,
    Select,
    Textarea,
}

#[derive(Default)]
pub struct Field {
    pub(super) name: String,
    pub(super) label: String,
    pub(super) kind: FieldKind,
    pub(super) value: String,
    /// The value that the form opened with. It is empty unless the dialog warns of overwrites.
    pub(super) shown: String,
    pub(super) hint: String,
    /// What this field and those after it are about. It is empty for most fields.
    pub(super) heading: String,
    pub(super) options: Vec<SelectOption>,
    pub(super) is_optional: bool,
    /// The style sheet's class for a field that is not laid out as a whole row.
    pub(super) layout_class: &'static str,
    pub(super) error: Option<String>,
}

pub(super) struct SelectOption {
    pub value: String,
    pub label: String,
}

impl Field {
    pub fn text(name: impl Display, label: impl Display) -> Self {
        Self { name: name.to_string(), label: label.to_string(), ..Self::default() }
    }

    /// A field for text of several lines.
    pub fn paragraphs(name: &'static str, label: &'static str) -> Self {
        Self { kind: FieldKind::Textarea, ..Self::text(name, label) }
    }

    pub fn time(name: &'static str, label: &'static str) -> Self {
        Self { kind: FieldKind::DatetimeLocal, ..Self::text(name, label) }
    }

    pub fn file(label: &'static str) -> Self {
        Self { kind: FieldKind::File, ..Self::text("file", label) }
    }

    pub fn password(name: &'static str, label: &'static str) -> Self {
        Self { kind: FieldKind::Password, ..Self::text(name, label) }
    }

    pub fn checkbox(name: impl Display, label: impl Display, is_ticked: bool) -> Self {
        let ticked = if is_ticked { "on" } else { "" };
        Self {
            kind: FieldKind::Checkbox,
            layout_class: "tick",
            ..Self::text(name, label).value(ticked)
        }
    }

    pub fn hidden(name: &'static str, value: impl Display) -> Self {
        Self { kind: FieldKind::Hidden, ..Self::text(name, "").value(value) }
    }

    /// Each of the `options` is a value to send, followed by the label that the admin sees.
    pub fn select(
        name: &'static str,
        label: &'static str,
        options: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> Self {
        let options = options.into_iter().map(|(value, label)| SelectOption {
            value: value.to_string(),
            label: label.to_string(),
        });
        Self { kind: FieldKind::Select, options: options.collect(), ..Self::text(name, label) }
    }

    pub fn value(self, value: impl Display) -> Self {
        Self { value: value.to_string(), ..self }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: hint.to_string(), ..self }
    }

    /// Begins a new row with a heading, for fields that repeat.
    pub fn under(self, heading: impl Display) -> Self {
        Self { heading: heading.to_string(), ..self }
    }

    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// Makes the field half a row wide, on a screen with room for two.
    pub fn half(self) -> Self {
        Self { layout_class: "half", ..self }
    }

    /// Makes the field a third of a row wide.
    pub fn third(self) -> Self {
        Self { layout_class: "third", ..self }
    }

    /// The value as the admin sees it in the control.
    pub(super) fn value_in_words(&self) -> String {
        match self.options.iter().find(|option| option.value == self.value) {
            Some(option) => format!("“{}”", option.label),
            None if self.value.is_empty() => "nothing".into(),
            None if self.kind == FieldKind::DatetimeLocal => self.value.replace('T', " "),
            None => format!("“{}”", self.value),
        }
    }

    /// Whether the field holds something other than it would in a blank form.
    pub(super) fn is_filled(&self) -> bool {
        let blank = self.options.first().map_or("", |option| option.value.as_str());
        !self.value.is_empty() && self.value != blank
    }
}
