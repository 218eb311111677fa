//! Managing logins and API keys, and changing one's own password.

use axum::response::IntoResponse;

use crate::{
    api::{
        admin::{action_report::none_if_not_found, prelude::*, warnings::Warnings},
        http::ClientAddress,
    },
    domain::{
        account::{
            PasswordChange, Scope, Scopes,
            admin::{self, Logins},
            api_key,
        },
        audit_log::Action,
    },
};

const STAFF_PAGE: &str = "/admin/staff";

pub async fn create(request: AdminRequest) -> Reply {
    let sign_on = request.app.accounts.single_sign_on.as_ref();
    let email_field = Field::text("email", "Email");
    let credentials = match sign_on {
        Some(sign_on) => {
            vec![
                email_field
                    .hint(format!("The verified email of their account at {}.", sign_on.host())),
            ]
        }
        None => vec![email_field, new_password_field("password", "Password")],
    };
    let dialog = Dialog::new(&request, "New login", "Create login", STAFF_PAGE)
        .about("Every login can read every page, without customers' personal data.")
        .fields(credentials)
        .fields(scope_boxes(&request, Scopes::from_iter([])));
    let act = async {
        let email = request.input.text("email");
        let password = sign_on.is_none().then(|| typed_password(&request, "password"));
        admin::create(
            &request.app.db,
            &request.manager(),
            email,
            password,
            ticked_scopes(&request),
        )
        .await?;
        request.report(ActionReport::done(format!("{email} can now sign in.")), STAFF_PAGE).await
    };
    dialog.answer(act).await
}

pub async fn set_scopes(request: AdminRequest) -> Reply {
    let NamedLogin { email, scopes: old_scopes } = named_login(&request).await?;
    request.session.scopes.require_all(old_scopes)?;
    let dialog = Dialog::new(&request, format!("Scopes of {email}"), "Save scopes", STAFF_PAGE)
        .about("They take effect with the login's next request.")
        .field(Field::hidden("expected", old_scopes))
        .fields(scope_boxes(&request, old_scopes));
    let act = async {
        let scopes = ticked_scopes(&request);
        // The change is refused if the scopes are no longer those that the form showed.
        let expected = request.input.choice("expected")?;
        admin::set_scopes(&request.app.db, &request.manager(), &email, scopes, expected).await?;
        let report = ActionReport::done("Saved the scopes.")
            .if_unchanged("The login has these scopes already");
        request.report(report, STAFF_PAGE).await
    };
    dialog.answer(act).await
}

pub async fn reset_password(request: AdminRequest) -> Reply {
    request.app.accounts.require_admin_passwords()?;
    let NamedLogin { email, scopes } = named_login(&request).await?;
    request.session.scopes.require_all(scopes)?;
    if email == request.session.email {
        return Err(Error::Forbidden("Changing your own password needs the present one.").into());
    }
    let dialog = Dialog::new(
        &request,
        format!("Reset the password of {email}"),
        "Reset password",
        STAFF_PAGE,
    )
    .about("The login is signed out everywhere.")
    .field(new_password_field("password", "New password"));
    let act = async {
        let password = typed_password(&request, "password");
        admin::reset_password(&request.app.db, &request.manager(), &email, password).await?;
        request.report(ActionReport::done(format!("{email} has a new password.")), STAFF_PAGE).await
    };
    dialog.answer(act).await
}

pub async fn change_own_password(
    ClientAddress(address): ClientAddress,
    request: AdminRequest,
) -> Reply {
    let accounts = &request.app.accounts;
    accounts.require_admin_passwords()?;
    let dialog = Dialog::new(&request, "Change your password", "Change password", STAFF_PAGE)
        .about("You stay signed in here, and are signed out everywhere else.")
        .field(Field::password("currentPassword", "Present password"))
        .field(new_password_field("newPassword", "New password"));
    let act = async {
        let change = PasswordChange {
            current: typed_password(&request, "currentPassword"),
            new: typed_password(&request, "newPassword"),
        };
        accounts.change_admin_password(&request.session, &request.actor(), change, address).await?;
        request.report(ActionReport::done("Changed your password."), STAFF_PAGE).await
    };
    dialog.answer(act).await
}

pub async fn unlink(request: AdminRequest) -> Reply {
    let NamedLogin { email, scopes } = named_login(&request).await?;
    request.session.scopes.require_all(scopes)?;
    let if_own = "You will be signed out, and can sign in again only if the identity provider \
                  still has this email for you.";
    let dialog = Dialog::new(&request, format!("Unlink {email}?"), "Unlink login", STAFF_PAGE)
        .about(
            "It is signed out at once, and keeps its scopes. It is then linked to the next account \
             that signs in with this email, if the identity provider has verified that.",
        )
        .warn(warning_if_own(&request, if_own).await?);
    let act = async {
        admin::unlink(&request.app.db, &request.manager(), &email).await?;
        let report = ActionReport::done(format!("Unlinked {email}."))
            .if_unchanged(format!("The login {email} was unlinked already"))
            .if_unchanged_say_who_did(&email, &[Action::LoginUnlinked]);
        request.report(report, STAFF_PAGE).await
    };
    dialog.answer(act).await
}

pub async fn remove(request: AdminRequest) -> Reply {
    let email = request.input.text("email");
    let if_own = "You will be signed out, and cannot sign in again unless somebody else adds you.";
    let dialog = Dialog::new(&request, format!("Remove {email}?"), "Remove login", STAFF_PAGE)
        .about(
            "It is signed out at once. \
             The audit log keeps what it did, and keys that it created go on working.",
        )
        .warn(warning_if_own(&request, if_own).await?)
        .destructive();
    let act = async {
        none_if_not_found(admin::remove(&request.app.db, &request.manager(), email).await)?;
        let report = ActionReport::done(format!("Removed {email}."))
            .if_unchanged(format!("The login {email} was removed already"))
            .if_unchanged_say_who_did(email, &[Action::AdminRemoved]);
        request.report(report, STAFF_PAGE).await
    };
    dialog.answer(act).await
}

#[derive(Template)]
#[template(path = "admin/new_key.html")]
struct NewKeyPage<'a> {
    request: &'a AdminRequest,
    name: &'a str,
    key: String,
}

pub async fn create_key(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "New API key", "Create key", STAFF_PAGE)
        .about("Every key can run the admin queries, without customers' personal data.")
        .field(
            Field::text("name", "Name")
                .hint("What it is for, such as the server that will use it."),
        )
        .fields(scope_boxes(&request, Scopes::from_iter([])));
    let act = async {
        let name = request.input.text("name");
        let key =
            api_key::create(&request.app.db, &request.manager(), name, ticked_scopes(&request))
                .await?;
        // The response shows the key itself, as a redirect would put it in a cookie or a URL.
        Ok(request.show(NewKeyPage { request: &request, name, key }).into_response())
    };
    dialog.answer(act).await
}

pub async fn revoke_key(request: AdminRequest) -> Reply {
    let name = request.input.raw("name").unwrap_or_default();
    let dialog = Dialog::new(&request, format!("Revoke the key {name}?"), "Revoke key", STAFF_PAGE)
        .about("It stops working within two seconds. This cannot be undone.")
        .destructive();
    let act = async {
        none_if_not_found(api_key::revoke(&request.app.db, &request.manager(), name).await)?;
        let report = ActionReport::done(format!("Revoked the key {name}."))
            .if_unchanged(format!("The key {name} was revoked already"))
            .if_unchanged_say_who_did(name, &[Action::KeyRevoked]);
        request.report(report, STAFF_PAGE).await
    };
    dialog.answer(act).await
}

/// The login that the `email` parameter names.
struct NamedLogin {
    email: String,
    scopes: Scopes,
}

async fn named_login(request: &AdminRequest) -> Result<NamedLogin> {
    let logins = Logins::load(&request.app.db).await?;
    let login = logins.find(request.input.text("email"))?;
    Ok(NamedLogin { email: login.email.clone(), scopes: login.scopes })
}

/// Warns of this consequence if the `email` parameter names the admin's own login.
async fn warning_if_own(request: &AdminRequest, consequence: &str) -> Result<Warnings> {
    let logins = Logins::load(&request.app.db).await?;
    let named = logins.find(request.input.text("email"));
    let mut warnings = Warnings::default();
    if named.is_ok_and(|login| login.email == request.session.email) {
        warnings.add(format!("This is your own login. {consequence}"));
    }
    Ok(warnings)
}

fn new_password_field(name: &'static str, label: &'static str) -> Field {
    Field::password(name, label).hint("At least 8 characters.")
}

/// Reads a password exactly as it was typed, since a space at either end is part of it.
fn typed_password(request: &AdminRequest, field_name: &str) -> String {
    request.input.raw(field_name).unwrap_or_default().to_owned()
}

/// Makes a checkbox for each scope that this admin can grant. Everybody has `read`, so it has none.
fn scope_boxes(request: &AdminRequest, held: Scopes) -> Vec<Field> {
    let is_offered = |scope: &Scope| *scope != Scope::Read && request.session.scopes.has(*scope);
    let checkbox = |scope: Scope| {
        Field::checkbox(format!("scope.{scope}"), scope, held.has(scope)).hint(scope.purpose())
    };
    Scopes::all().iter().filter(is_offered).map(checkbox).collect()
}

fn ticked_scopes(request: &AdminRequest) -> Scopes {
    let is_ticked = |scope: &Scope| request.input.filled(&format!("scope.{scope}")).is_some();
    Scopes::all().iter().filter(is_ticked).collect()
}
