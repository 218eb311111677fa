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
