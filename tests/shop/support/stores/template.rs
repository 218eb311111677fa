//! A migrated database, which is quicker to copy for each test than to migrate again.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use url::Url;

use crate::support::process::binary_under_test;
use crate::support::{Process, rushcart};

/// Returns the name of the template for this build of the binary.
pub(super) async fn find_or_create(maintenance: &tokio_postgres::Client, mut url: Url) -> String {
    let built_at = fs::metadata(binary_under_test()).unwrap().modified().unwrap();
    let mut hasher = DefaultHasher::new();
    built_at.hash(&mut hasher);
    let name = format!("migrated{:x}", hasher.finish());

    let run = async |statement: &str| maintenance.execute(statement, &[]).await.unwrap();
    // Tests start together, and only one of them must create the template.
    run("SELECT pg_advisory_lock(1)").await;
    let find = format!("SELECT FROM pg_database WHERE datname = '{name}' AND datistemplate");
    let is_missing = run(&find).await == 0;
    if is_missing {
        run(&format!("DROP DATABASE IF EXISTS {name}")).await;
        run(&format!("CREATE DATABASE {name}")).await;
        url.set_path(&name);
        let migrate = Process::spawn(rushcart(&["migrate"]).env("DATABASE_URL", url.as_str()));
        migrate.output().await.success();
        run(&format!("ALTER DATABASE {name} IS_TEMPLATE true")).await;
    }
    run("SELECT pg_advisory_unlock(1)").await;
    name
}
