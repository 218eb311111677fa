//! A form that asks for an action's input, or for a confirmation.
//!
//! A handler builds the same dialog for the GET that shows it and for the POST that sends it. If
//! the action is refused, the form comes back as it was filled in, with each mistake by its field.

use std::fmt::Display;

use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};

use super::{
    failure::{self, Reply},
    field::{Field, FieldKind},
    repeat::{FORM_ID_FIELD, new_form_id},
    request::AdminRequest,
    warnings::Warnings,
};
use crate::common::error::{ApiName, Error, Result, UserError, UserErrorCode};
use crate::domain::order::Status;

#[derive(Template)]
#[template(path = "admin/dialog.html")]
pub struct Dialog<'a> {
    request: &'a AdminRequest,
    title: String,
    /// The paragraph under the title, which says what the action will do.
    about: String,
    link_lists: Vec<LinkList>,
    /// Why the action cannot be done now. The dialog then has neither fields nor a button.
    blocked_because: Option<String>,
    button_label: &'static str,
    is_destructive: bool,
    is_download: bool,
    /// The page that the "Go back" link leads to.
    back: &'a str,
    sections: Vec<Section>,
    warns_of_overwrites: bool,
    /// The form's idempotency key. It is kept when the form is shown again after an error, because
    /// the failed submission may have committed.
    form_id: String,
    warnings: Warnings,
    /// Errors that belong to no single field.
    problems: Vec<String>,
}

/// Things that bear on the action, and that the admin may want to look at first.
struct LinkList {
    heading: &'static str,
    items: Vec<LinkedItem>,
}

/// A sentence whose subject links to its page.
pub struct LinkedItem {
    pub subject: String,
    pub page: String,
    pub rest: &'static str,
}

/// A group of fields.
struct Section {
    /// A section with a title is folded away under it until the admin opens it.
    title: Option<&'static str>,
    fields: Vec<Field>,
}

impl Section {
    fn is_unfolded(&self) -> bool {
        self.fields.iter().any(|field| field.is_filled() || field.error.is_some())
    }
}

impl<'a> Dialog<'a> {
    pub fn new(
        request: &'a AdminRequest,
        title: impl Display,
        button_label: &'static str,
        back: &'a str,
    ) -> Self {
        Self {
            request,
            title: title.to_string(),
            about: String::new(),
            link_lists: vec![],
            blocked_because: None,
            button_label,
            is_destructive: false,
            is_download: false,
            back,
            sections: vec![],
            warns_of_overwrites: false,
            form_id: request.input.filled(FORM_ID_FIELD).map_or_else(new_form_id, Into::into),
            warnings: Warnings::default(),
            problems: vec![],
        }
    }

    pub fn about(self, about: impl Display) -> Self {
        Self { about: about.to_string(), ..self }
    }

    /// Lists `items` under a heading, if there are any.
    pub fn links(mut self, heading: &'static str, items: Vec<LinkedItem>) -> Self {
        if !items.is_empty() {
            self.link_lists.push(LinkList { heading, items });
        }
        self
    }

    /// If `is_blocked`, the dialog gives this reason in place of a form that could only be refused.
    pub fn blocked_if(self, is_blocked: bool, reason: impl Display) -> Self {
        if is_blocked { Self { blocked_because: Some(reason.to_string()), ..self } } else { self }
    }

    /// Colours the button as a warning, for an action that cannot be undone.
    pub fn destructive(self) -> Self {
        Self { is_destructive: true, ..self }
    }

    /// Marks a form that is answered with a file. It can be sent again at once.
    pub fn download(self) -> Self {
        Self { is_download: true, ..self }
    }

    /// Makes each field added after this call also submit its original value, for
    /// [`Input::is_changed`](super::input::Input::is_changed). The action can then save only the
    /// changed fields, and so does not overwrite another admin's edits.
    ///
    /// The dialog warns if a colleague has changed a field that the admin has edited too. The fields
    /// must be given their stored values.
    pub fn warn_of_overwrites(self) -> Self {
        Self { warns_of_overwrites: true, ..self }
    }

    pub fn field(self, field: Field) -> Self {
        self.section(None, [field])
    }

    pub fn fields(self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.section(None, fields)
    }

    /// Adds fields that few admins need. They are folded away unless one has a value or a mistake.
    pub fn folded(self, title: &'static str, fields: impl IntoIterator<Item = Field>) -> Self {
        self.section(Some(title), fields)
    }

    pub fn warn(mut self, warnings: Warnings) -> Self {
        self.warnings.append(warnings);
        self
    }

    fn section(
        mut self,
        title: Option<&'static str>,
        fields: impl IntoIterator<Item = Field>,
    ) -> Self {
        let mut section = Section { title, fields: Vec::new() };
        for field in fields {
            if let Some(warning) = self.overwrite_warning(&field) {
                self.warnings.add(warning);
            }
            section.fields.push(self.fill_in(field));
        }
        self.sections.push(section);
        self
    }

    /// Compares a field's stored value with the one that the form opened with.
    fn overwrite_warning(&self, field: &Field) -> Option<String> {
        let input = &self.request.input;
        let Field { name, label, value, .. } = field;
        let shown = input.raw(&format!("shown.{name}")).filter(|_| self.warns_of_overwrites)?;
        let is_overwrite =
            input.is_changed(name) && ![shown.trim(), input.text(name)].contains(&value.trim());
        is_overwrite.then(|| {
            let stored = field.value_in_words();
            format!("Since this form was opened, somebody has set {label} to {stored}. Yours replaces that.")
        })
    }

    /// Replaces the field's initial value with the submitted one, or with one from the query
    /// string. Passwords are never filled in again.
    fn fill_in(&self, mut field: Field) -> Field {
        let AdminRequest { input, is_post, .. } = self.request;
        if self.warns_of_overwrites {
            field.shown =
                if *is_post { input.shown(&field.name).to_owned() } else { field.value.clone() };
        }
        if let Some(given) = input.raw(&field.name).filter(|_| field.kind != FieldKind::Password) {
            field.value = given.to_owned();
        }
        field
    }

    fn visible_fields(&self) -> impl Iterator<Item = &Field> {
        let fields = self.sections.iter().flat_map(|section| &section.fields);
        fields.filter(|field| field.kind != FieldKind::Hidden)
    }

    /// Shows the form, or on a POST carries out `act`.
    pub async fn answer(mut self, act: impl Future<Output = Result<Response>>) -> Reply {
        let request = self.request;
        if !request.is_post {
            return request.show(self);
        }
        if self.blocked_because.is_some() || !self.warnings.were_seen(&request.input) {
            // The same form, sent twice at once, may be what has brought this about.
            if let Some(answer) = request.answer_if_repeated().await? {
                return Ok(answer);
            }
            return Ok((StatusCode::UNPROCESSABLE_ENTITY, request.show(self)?).into_response());
        }
        let error = match request.act_once(act).await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        let status = failure::status_of(&error);
        match error {
            Error::User(user_errors) => {
                for user_error in user_errors {
                    self.show_error(user_error);
                }
            }
            Error::Unavailable { .. } if !self.is_download => {
                let advice = "Send the form again: it acts only once.";
                self.problems.push(format!("{} {advice}", failure::explain_action(&error)));
            }
            _ => self.problems.push(failure::explain(&error)),
        }
        Ok((status, request.show(self)?).into_response())
    }

    /// Shows an error beside its field, or among the form's `problems` if no visible field matches.
    /// Fields are named after the API's arguments, so an error's path identifies its field.
    fn show_error(&mut self, UserError { code, field, mut message, .. }: UserError) {
        match (code, field.as_deref()) {
            (UserErrorCode::IdempotencyKeyReused, None) => {
                message = "This form was sent before with other values, and that change was made. Send it again to make another.".into();
                self.form_id = new_form_id();
            }
            (UserErrorCode::VersionConflict, Some("expectedVersion")) => {
                message =
                    "The order has changed since this form was opened. Go back and look at it."
                        .into();
            }
            _ => {}
        }
        message.reword(|name| self.words_for(name));
        let message = message.to_string();
        let name = field.as_deref().and_then(|path| path.rsplit('.').next());
        let is_at_fault = |field: &&mut Field| {
            Some(field.name.as_str()) == name && field.kind != FieldKind::Hidden
        };
        match self.sections.iter_mut().flat_map(|section| &mut section.fields).find(is_at_fault) {
            Some(field) if field.error.is_none() => field.error = Some(message),
            _ => self.problems.push(message),
        }
    }

    /// Returns the dashboard's wording for an API name in an error message: the field's label for
    /// an argument, or the display name for an order status.
    fn words_for(&self, name: &ApiName) -> Option<String> {
        match name {
            ApiName::Argument(argument) => {
                let field = self.visible_fields().find(|field| field.name == *argument)?;
                Some(field.label.to_string())
            }
            ApiName::Status(status) => {
                status.parse::<Status>().ok().map(|status| status.in_words().to_string())
            }
        }
    }

    fn has_file(&self) -> bool {
        self.visible_fields().any(|field| field.kind == FieldKind::File)
    }

    /// The focus goes to the first field with a mistake or, if there is none, to the first field.
    fn is_focused(&self, field: &Field) -> bool {
        let first_mistake = self.visible_fields().find(|field| field.error.is_some());
        let focused = first_mistake.or_else(|| self.visible_fields().next());
        focused.is_some_and(|focused| focused.name == field.name)
    }
}
