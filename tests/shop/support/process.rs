//! Runs the real binary, and keeps what it prints.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::net::TcpListener;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{env, fs, iter, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::eventually_some;

pub(super) const BUILT_BINARY: &str = env!("CARGO_BIN_EXE_rushcart");

/// Returns the path of the working tree's binary, unless `RUSHCART_TEST_BINARY` names another build.
pub(super) fn binary_under_test() -> OsString {
    env::var_os("RUSHCART_TEST_BINARY").unwrap_or_else(|| BUILT_BINARY.into())
}

/// Builds a command that runs the binary with these arguments, and none of the developer's settings.
pub fn rushcart(args: &[&str]) -> Command {
    let inherited = ["PATH", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];
    let mut command = Command::new(binary_under_test());
    command.args(args).env_clear();
    command.envs(env::vars_os().filter(|(name, _)| inherited.iter().any(|kept| name == kept)));
    command
}

/// Finds unused ports on loopback. They are below the ephemeral range, so that no outgoing
/// connection takes one before its server has started.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let listen = || TcpListener::bind(("127.0.0.1", rand::random_range(10_000..20_000))).ok();
    let listeners = [(); N].map(|()| iter::repeat_with(listen).flatten().next().unwrap());
    listeners.map(|free| free.local_addr().unwrap().port())
}

/// A running command. Dropping it kills it, and shows its log if the test is failing.
pub struct Process {
    child: Mutex<Child>,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_input(command, "")
    }

    pub fn spawn_with_input(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        let child = command
            .stdin(Stdio::from(stdin))
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap();
        Self { child: Mutex::new(child), stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Returns the whole lines of the standard error that follow its first `offset` bytes.
    pub fn stderr_lines_from(&self, offset: usize) -> Vec<u8> {
        let mut file = File::open(&self.stderr).unwrap();
        file.seek(SeekFrom::Start(offset as u64)).unwrap();
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        let last_newline = bytes.iter().rposition(|byte| *byte == b'\n');
        bytes.truncate(last_newline.map_or(0, |index| index + 1));
        bytes
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// Returns `None` while the process runs.
    pub fn status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        let mut child = self.child.lock();
        // Once the process has been reaped, its pid may be another program's.
        if child.try_wait().unwrap().is_none() {
            kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
        }
    }

    /// Waits until `find` sees something in the output, and fails if the process exits first.
    pub async fn wait_for<T>(&self, what: &str, find: impl Fn(&Self) -> Option<T>) -> T {
        eventually_some(what, async || {
            let status = self.status();
            let found = find(self);
            if let (None, Some(status)) = (&found, status) {
                panic!("rushcart ended ({status}) while we waited for {what}");
            }
            found
        })
        .await
    }

    /// Waits for the exit.
    pub async fn output(&self) -> Output {
        Output {
            status: eventually_some("rushcart to exit", async || self.status()).await,
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut();
        let _ = child.kill();
        let _ = child.wait();
        if thread::panicking() {
            let log = self.stderr();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(60)..].join("\n");
            eprintln!("---- end of the log of rushcart {} ----\n{tail}", self.pid());
        }
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

/// How a command ended, and what it printed.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts that the command succeeded, and returns its standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        self.stdout
    }

    /// Asserts that the command refused, rather than crashed, and returns its standard error.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(matches!(self.status.code(), Some(1 | 2)), "{self:?}");
        self.stderr
    }
}
