//! Tracks whether an instance is connected to Redis, by reading its log.
//!
//! The log's times are of no use, since a fault may set the instance's clock wrong. So a caller looks
//! at the link before a request and after it, and compares the two states.

use crate::support::*;

/// These are the messages that the instance logs when its circuit breaker opens and closes.
const LOST: &str = "lost Redis";
const REGAINED: &str = "connected to Redis";

#[derive(Clone, Copy, Default)]
pub struct LinkState {
    is_down: bool,
    /// How often the link has been lost or regained, over all starts of the instance.
    changes: u32,
}

impl LinkState {
    pub fn was_down_since(self, earlier: Self) -> bool {
        earlier.is_down || self.changes != earlier.changes
    }

    fn after(mut self, log: &str) -> Self {
        for line in log.lines().filter(|line| line.contains(LOST) || line.contains(REGAINED)) {
            self.is_down = line.contains(LOST);
            self.changes += 1;
        }
        self
    }
}

#[derive(Default)]
pub struct RedisLink {
    /// The process whose log is being read. Each start of the instance has a new log.
    pid: u32,
    bytes_read: usize,
    state: LinkState,
}

impl RedisLink {
    /// Reads what the instance has logged since the last call.
    pub fn state(&mut self, instance: &Instance) -> LinkState {
        let process = instance.process();
        if process.pid() != self.pid {
            self.pid = process.pid();
            self.bytes_read = 0;
            self.state.is_down = false;
        }
        let lines = process.stderr_lines_from(self.bytes_read);
        self.bytes_read += lines.len();
        self.state = self.state.after(&String::from_utf8_lossy(&lines));
        self.state
    }
}

#[test]
fn a_loss_counts_until_the_link_is_regained_and_no_longer() {
    let at_first = LinkState::default();
    let lost = at_first.after(LOST);
    let regained = lost.after(REGAINED);

    assert!(lost.was_down_since(at_first));
    assert!(lost.after("another message").was_down_since(lost));
    assert!(regained.was_down_since(at_first));
    assert!(!regained.after("another message").was_down_since(regained));
}

#[tokio::test]
async fn an_instance_logs_both_the_loss_of_redis_and_its_return() {
    let app = TestApp::builder().proxy(Server::Redis).start().await;
    let mut link = RedisLink::default();

    app.proxy(Server::Redis).cut();
    eventually("the link to be lost", async || link.state(&app.instance).is_down).await;
    app.proxy(Server::Redis).restore();
    eventually("the link to be regained", async || !link.state(&app.instance).is_down).await;
}
