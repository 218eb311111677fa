//! Logins and keys with limited rights. `api::access` has the scope of each GraphQL field.

mod banners;
mod commands;
mod managing;
mod pages;
mod single_sign_on;

use crate::support::*;

const ALL_SCOPES: &str = "read,catalog,seckills,orders,customers,system";

/// Returns each login's email and scopes, as `admin list` prints them.
async fn logins(app: &TestApp) -> Vec<String> {
    let list = app.run(&["admin", "list"]).await.success();
    list.lines().map(|line| line.split_once('\t').unwrap().1.replace('\t', " ")).collect()
}

async fn is_signed_in(dashboard: &Dashboard) -> bool {
    dashboard.open("/admin").await.path == "/admin"
}
