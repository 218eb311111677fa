//! The rule for migrations that `infra::db::migrate` relies on.

use std::fs;

use super::assert_none;

/// The migrator finds an index that an interruption left half built by the name of its folder.
#[test]
fn a_migration_outside_a_transaction_builds_the_index_that_it_is_named_after() {
    let mut problems = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap() {
        let folder = entry.unwrap().path();
        let name = folder.file_name().unwrap().to_str().unwrap();
        let (_, index) = name.split_once('_').unwrap();
        let sql = fs::read_to_string(folder.join("up.sql")).unwrap();
        if folder.join("metadata.toml").exists()
            && !sql.contains(&format!("INDEX CONCURRENTLY {index}"))
        {
            problems.push(format!("{name} runs outside a transaction, and builds no such index"));
        }
    }
    assert_none(&problems);
}
