//! The test beacon that every shop has by default.
//!
//! A test whose relay must misbehave starts a [`TestBeacon`] of its own, and sets
//! `RUSHCART_BEACON_URL` to it.

use std::sync::{LazyLock, mpsc};
use std::{future, thread};

use rushcart::TestBeacon;

/// A beacon that is started with this secret is another relay of the shared beacon's chain.
pub const BEACON_SECRET: &str = "the-secret-of-the-shared-beacon";

/// Returns the beacon that all tests share, which must stay honest.
pub fn shared_beacon() -> &'static TestBeacon {
    // Each test's runtime ends with that test, so the beacon needs one of its own.
    static SHARED: LazyLock<TestBeacon> = LazyLock::new(|| {
        let (started, on_start) = mpsc::channel();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                started.send(TestBeacon::start(BEACON_SECRET).await.unwrap()).unwrap();
                future::pending::<()>().await;
            });
        });
        on_start.recv().unwrap()
    });
    &SHARED
}

/// SQL that moves a draw's start to the SQL expression `start`, and its round to the first that is
/// due `seal_seconds` later. The API moves neither once entries are open. It relies on the test
/// beacon's period of one second.
pub fn move_start_of_draw(id: &str, start: &str, seal_seconds: u32) -> String {
    format!(
        "UPDATE seckills SET starts_at = start, version = version + 1, updated_at = now(),
             entries_close_at = CASE WHEN entries_close_at < start THEN entries_close_at END,
             (seal_seconds, beacon_round, beacon_due_at) = (
                 SELECT {seal_seconds}, beacon_round + extract(epoch FROM due - beacon_due_at), due
                 FROM to_timestamp(ceil(extract(epoch FROM start)) + {seal_seconds}) AS due
                 WHERE beacon_round IS NOT NULL
             )
         FROM date_trunc('milliseconds', ({start})::timestamptz) AS start WHERE id = '{id}'"
    )
}
