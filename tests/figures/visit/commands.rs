//! The commands that a visit runs.

use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::time::sleep;

use super::{Answer, Visit};
use crate::support::*;
use crate::table::{Command, Ending};

/// The harness's own waits look too seldom to time a command.
const LOOK_EVERY: Duration = Duration::from_millis(1);

impl Visit<'_> {
    /// Returns what the command printed. The time of one that serves includes stopping it.
    pub(super) async fn run(&self, command: &Command) -> Answer {
        let line = format!("{} {}", command.name, self.fill_in(command.arguments));
        let words = Vec::from_iter(line.split_whitespace());
        let mut program =
            if self.stands_alone { rushcart(&words) } else { self.stage.shop.app.command(&words) };
        let folder = tempfile::tempdir().unwrap();
        let process =
            Process::spawn_with_input(program.current_dir(&folder), &self.fill_in(command.input));

        let is_running = || process.status().is_none();
        let has_printed = |text| (process.stdout() + &process.stderr()).contains(text);
        if let Ending::StoppedAt(text) = command.ending {
            wait_while(|| is_running() && !has_printed(text)).await;
            process.signal(Signal::SIGTERM);
        }
        wait_while(is_running).await;

        let Output { status, stdout, stderr } = process.output().await;
        let is_right = match command.ending {
            Ending::Success => status.success(),
            Ending::Failure => status.code() == Some(1),
            Ending::StoppedAt(text) => has_printed(text),
        };
        if is_right { Ok(stdout) } else { Err(format!("{status}: {stdout:.3000} {stderr:.1000}")) }
    }
}

async fn wait_while(condition: impl Fn() -> bool) {
    while condition() {
        sleep(LOOK_EVERY).await;
    }
}
