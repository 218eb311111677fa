//! The staff page, which lists the logins and API keys with their scopes.

use strum::VariantArray;

use crate::{
    api::admin::prelude::*,
    domain::account::{
        Scope, Scopes, SingleSignOn,
        admin::{Login, Logins},
        api_key::{self, ApiKey},
    },
};

#[derive(Template)]
#[template(path = "admin/staff.html")]
struct StaffPage<'a> {
    request: &'a AdminRequest,
    sign_on: Option<&'a SingleSignOn>,
    logins: Logins,
    keys: Vec<ApiKey>,
}

impl StaffPage<'_> {
    fn is_linked(&self, login: &Login) -> bool {
        self.sign_on.is_some_and(|sign_on| login.subject_at(sign_on.issuer()).is_some())
    }
}

pub async fn show(request: AdminRequest) -> Reply {
    let db = &request.app.db;
    let (logins, keys) = tokio::try_join!(Logins::load(db), api_key::list(db))?;
    let sign_on = request.app.accounts.single_sign_on.as_ref();
    request.show(StaffPage { request: &request, sign_on, logins, keys })
}
