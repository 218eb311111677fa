//! Whether sockets that drop without a goodbye leave anything behind.

use crate::machine::{open_files, resident_mebibytes};
use crate::support::*;

const SOCKETS: usize = 10_000;
const ROUNDS: usize = 4;

/// The allocator keeps freed memory for its next use, so a leak shows as growth between rounds.
pub async fn ten_thousand_sockets_drop_without_a_goodbye() {
    // The limit leaves no slot to spare, so a round fails if a socket of the last round still holds
    // one.
    let app = TestApp::builder().set("RUSHCART_MAX_SOCKETS", &SOCKETS.to_string());
    let app = app.set("RUSHCART_IDLE_TIMEOUT", "1h").start().await;
    let pid = app.instance.process().pid();
    let watch = async || {
        let mut carts =
            app.customer().subscribe("subscription { cartUpdated { id } }", json!({})).await;
        carts.next().await.unwrap();
        carts
    };
    println!("at the start: {} MiB, {} files", resident_mebibytes(pid), open_files(pid));

    for round in 1..=ROUNDS {
        let sockets = in_parallel((0..SOCKETS).map(|_| watch())).await;
        let open = resident_mebibytes(pid);
        let files = open_files(pid);
        drop(sockets);
        eventually("every socket to be closed", async || open_files(pid) <= files - SOCKETS).await;
        let dropped = resident_mebibytes(pid);
        let files = open_files(pid);
        println!(
            "round {round}: {open} MiB with {SOCKETS} sockets, then {dropped} MiB, {files} files"
        );
    }
}
