//! Gives a shop a catalog and a year of trade.

use std::time::Instant;

use crate::books::run_unchecked;
use crate::machine::output;
use crate::stage::Stage;
use crate::support::*;
use crate::{import, release};

/// Adds products with names to search for.
pub async fn import_catalog(app: &TestApp, rows: usize) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, import::catalog(rows, "10")).unwrap();
    // This may outlast the harness's patience with a command.
    let import = app.command(&["import", file.path().to_str().unwrap()]);
    output(&mut import.into()).await;
}

/// Grows the history to this many products and orders.
pub async fn grow(stage: &mut Stage, size: usize) {
    let app = &stage.shop.app;
    let began = Instant::now();
    let fill = include_str!("history.sql")
        .replace("$first", &(stage.size + 1).to_string())
        .replace("$last", &size.to_string())
        .replace("$draw", &stage.shared["drawId"]);
    tokio::join!(run_unchecked(app, &fill), import_catalog(app, size));
    // The caches know nothing of what was written behind the shop's back.
    app.instance.terminate().await;
    app.flush_redis().await;
    app.instance.restart().await;
    // The instance fills its caches meanwhile, so that work does not fall on the first cases.
    release::until_indexed(app).await;
    stage.size = size;
    println!("grown to {size} products and orders in {:.0?}", began.elapsed());
}
