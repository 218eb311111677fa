//! The staff page, which lists the logins and API keys with their scopes.

use strum::VariantArray;

use crate::{
    api::admin::prelude::*,
    domain::account::{
        Scope, Scopes,
        admin::Logins,
        api_key::{self, ApiKey},
    },
};

#[derive(Template)]
#[template(path = "admin/staff.html")]
struct StaffPage<'a> {
    request: &'a AdminRequest,
    logins: Logins,
    keys: Vec<ApiKey>,
}

pub async fn show(request: AdminRequest) -> Reply {
    let db = &request.app.db;
    let (logins, keys) = tokio::try_join!(Logins::load(db), api_key::list(db))?;
    request.show(StaffPage { request: &request, logins, keys })
}
