//! Managing logins and API keys, and changing one's own password.

use axum::response::IntoResponse;

use crate::{
    api::{
        admin::{action_report::unless_gone, prelude::*},
        http::ClientAddress,
    },
    domain::{
        account::{
            Scope, Scopes,
            admin::{self, Logins},
            api_key,
        },
        audit_log::Action,
    },
};

const STAFF: &str = "/admin/staff";

pub async fn create(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "New login", "Create login", STAFF)
        .about("Every login can read every page, without customers' personal data.")
        .field(Field::text("email", "Email"))
        .field(new_password("password", "Password"))
        .fields(scope_boxes(&request, Scopes::from_iter([])));
    let act = async {
        let (email, password) = (request.input.text("email"), typed(&request, "password"));
        let by = request.manager();
        admin::create(&request.app.db, &by, email, password, ticked(&request)).await?;
        request.report(Outcome::done(format!("{email} can now sign in.")), STAFF).await
    };
    dialog.answer(act).await
}

pub async fn set_scopes(request: AdminRequest) -> Reply {
    let (email, old) = login(&request).await?;
    request.session.scopes.require_all(old)?;
    let dialog = Dialog::new(&request, format!("Scopes of {email}"), "Save scopes", STAFF)
        .about("They take effect with the login's next request.")
        .field(Field::hidden("expected", old))
        .fields(scope_boxes(&request, old));
    let act = async {
        let (scopes, expected) = (ticked(&request), request.input.choice("expected")?);
        admin::set_scopes(&request.app.db, &request.manager(), &email, scopes, expected).await?;
        let outcome = Outcome::done("Saved the scopes.").or("The login has these scopes already");
        request.report(outcome, STAFF).await
    };
    dialog.answer(act).await
}

pub async fn reset_password(request: AdminRequest) -> Reply {
    let (email, scopes) = login(&request).await?;
    request.session.scopes.require_all(scopes)?;
    if email == request.session.email {
        return Err(Error::Forbidden("Changing your own password needs the present one.").into());
    }
    let dialog =
        Dialog::new(&request, format!("Reset the password of {email}"), "Reset password", STAFF)
            .about("The login is signed out everywhere.")
            .field(new_password("password", "New password"));
    let act = async {
        let (by, password) = (request.manager(), typed(&request, "password"));
        admin::reset_password(&request.app.db, &by, &email, password).await?;
        request.report(Outcome::done(format!("{email} has a new password.")), STAFF).await
    };
    dialog.answer(act).await
}

pub async fn change_own_password(
    ClientAddress(from): ClientAddress,
    request: AdminRequest,
) -> Reply {
    let dialog = Dialog::new(&request, "Change your password", "Change password", STAFF)
        .about("You stay signed in here, and are signed out everywhere else.")
        .field(Field::password("currentPassword", "Present password"))
        .field(new_password("newPassword", "New password"));
    let act = async {
        let (current, new) = (typed(&request, "currentPassword"), typed(&request, "newPassword"));
        request.session.change_password(&request.app, &request.actor(), current, new, from).await?;
        request.report(Outcome::done("Changed your password."), STAFF).await
    };
    dialog.answer(act).await
}

pub async fn remove(request: AdminRequest) -> Reply {
    let email = request.input.text("email");
    let dialog = Dialog::new(&request, format!("Remove {email}?"), "Remove login", STAFF)
        .about("It is signed out at once. The audit log keeps what it did, and keys that it created go on working.")
        .destructive();
    let act = async {
        unless_gone(admin::remove(&request.app.db, &request.actor(), email).await)?;
        let outcome = Outcome::done(format!("Removed {email}."))
            .or(format!("The login {email} was removed already"))
            .by(email, &[Action::AdminRemoved]);
        request.report(outcome, STAFF).await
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
    let dialog = Dialog::new(&request, "New API key", "Create key", STAFF)
        .about("Every key can run the admin queries, without customers' personal data.")
        .field(
            Field::text("name", "Name")
                .hint("What it is for, such as the server that will use it."),
        )
        .fields(scope_boxes(&request, Scopes::from_iter([])));
    let act = async {
        let (name, by) = (request.input.text("name"), request.manager());
        let key = api_key::create(&request.app.db, &by, name, ticked(&request)).await?;
        // A redirect would have to carry the key in a cookie or a URL.
        Ok(request.show(NewKeyPage { request: &request, name, key }).into_response())
    };
    dialog.answer(act).await
}

pub async fn revoke_key(request: AdminRequest) -> Reply {
    let name = request.input.raw("name").unwrap_or_default();
    let dialog = Dialog::new(&request, format!("Revoke the key {name}?"), "Revoke key", STAFF)
        .about("It stops working within two seconds. This cannot be undone.")
        .destructive();
    let act = async {
        unless_gone(api_key::revoke(&request.app.db, &request.actor(), name).await)?;
        let outcome = Outcome::done(format!("Revoked the key {name}."))
            .or(format!("The key {name} was revoked already"))
            .by(name, &[Action::KeyRevoked]);
        request.report(outcome, STAFF).await
    };
    dialog.answer(act).await
}

/// The email and the scopes of the login that the link names.
async fn login(request: &AdminRequest) -> Result<(String, Scopes)> {
    let logins = Logins::load(&request.app.db).await?;
    let login = logins.find(request.input.text("email"))?;
    Ok((login.email.clone(), login.scopes))
}

fn new_password(name: &'static str, label: &'static str) -> Field {
    Field::password(name, label).hint("At least 8 characters.")
}

fn typed(request: &AdminRequest, password: &str) -> String {
    request.input.raw(password).unwrap_or_default().to_owned()
}

/// A box for each scope that this admin can grant.
fn scope_boxes(request: &AdminRequest, held: Scopes) -> Vec<Field> {
    let is_offered = |scope: &Scope| *scope != Scope::Read && request.session.scopes.has(*scope);
    let checkbox = |scope: Scope| {
        Field::checkbox(format!("scope.{scope}"), scope, held.has(scope)).hint(scope.purpose())
    };
    Scopes::all().iter().filter(is_offered).map(checkbox).collect()
}

fn ticked(request: &AdminRequest) -> Scopes {
    let is_ticked = |scope: &Scope| request.input.filled(&format!("scope.{scope}")).is_some();
    Scopes::all().iter().filter(is_ticked).collect()
}
