//! Starts a server's process, waits until it answers, and stops it.
//!
//! Each server inherits its own pid file, locked, as its standard input. The lock therefore lasts
//! exactly as long as the server does, so the pid in a locked file cannot have been reused by
//! another program. A later run can thus stop a leftover server with no risk of signalling the
//! wrong process.

use std::{
    env,
    fs::{self, File, TryLockError},
    io,
    os::fd::{AsRawFd, RawFd},
    path::{Path, PathBuf},
    process::ExitStatus,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep, timeout_at},
};

use super::Folder;

const START_TIMEOUT: Duration = Duration::from_secs(180);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
/// The stop signal is repeated, because Erlang loses a SIGTERM that arrives early in its boot.
const SIGNAL_INTERVAL: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const LOG_TAIL_LINES: usize = 25;

pub const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

/// A command that inherits nothing but `PATH`, so that no `PG*` or `RABBITMQ_*` variable applies.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).env("LANG", LOCALE);
    command
}

/// An open file or folder. Every process that is started while this value lives inherits it.
pub struct InheritedFile(File);

impl InheritedFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        fcntl(&file, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Self(file))
    }

    pub fn number(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

pub struct ManagedServer {
    pub name: &'static str,
    /// The signal that asks for a clean shutdown that does not wait for clients.
    pub stop_signal: Signal,
}

impl ManagedServer {
    pub fn spawn(&self, folder: &Folder, mut command: Command) -> Result<Process> {
        let pid_path = self.file(folder, "pid")?;
        let log_path = self.file(folder, "log")?;
        let mut spawn = || -> io::Result<Child> {
            // Use a new file, since a child of the last process may still hold the old one's lock.
            let _ = fs::remove_file(&pid_path);
            let pid_file = File::create_new(&pid_path)?;
            pid_file.try_lock()?;
            let log = File::create(&log_path)?;
            let child = command
                .stdin(pid_file)
                .stdout(log.try_clone()?)
                .stderr(log)
                // In a process group of its own, the server does not receive Ctrl-C, so it stays up
                // while Rushcart finishes its requests.
                .process_group(0)
                .spawn()?;
            fs::write(&pid_path, child.id().unwrap_or_default().to_string())?;
            Ok(child)
        };
        let child = spawn().with_context(|| {
            let program = command.as_std().get_program();
            format!("cannot run {}", program.display())
        })?;
        Ok(Process { name: self.name, child, log_path })
    }

    pub fn is_running(&self, folder: &Folder) -> Result<bool> {
        is_locked(&self.file(folder, "pid")?)
    }

    /// Stops the server if it runs, whether this run started it or an earlier one.
    pub async fn stop(&self, folder: &Folder) -> Result<()> {
        let pid_path = self.file(folder, "pid")?;
        let started = Instant::now();
        let mut next_signal = started;
        while is_locked(&pid_path)? {
            let waited = started.elapsed();
            if waited > 2 * STOP_TIMEOUT {
                bail!("cannot stop {}; see {}", self.name, pid_path.display());
            }
            // The group ids 0 and 1 would signal our own group or every process, so they are
            // skipped.
            if Instant::now() >= next_signal
                && let Ok(pid @ 2..) = fs::read_to_string(&pid_path)?.parse()
            {
                let signal = if waited < STOP_TIMEOUT { self.stop_signal } else { Signal::SIGKILL };
                // An error does not matter here, as the lock tells whether the server has stopped.
                let _ = killpg(Pid::from_raw(pid), signal);
                next_signal = Instant::now() + SIGNAL_INTERVAL;
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    fn file(&self, folder: &Folder, extension: &str) -> Result<PathBuf> {
        let name = format!("{}.{extension}", self.name.to_lowercase());
        Ok(folder.subfolder("run")?.join(name))
    }
}

fn is_locked(path: &Path) -> Result<bool> {
    let attempt = File::open(path).map(|file| file.try_lock());
    match attempt {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) | Ok(Err(TryLockError::Error(error))) => {
            Err(error).with_context(|| format!("cannot check {}", path.display()))
        }
    }
}

/// A process that was just started. Dropping this leaves it running, for [`ManagedServer::stop`].
pub struct Process {
    name: &'static str,
    child: Child,
    log_path: PathBuf,
}

impl Process {
    /// Repeats `probe` until it succeeds, the process exits, or time runs out.
    pub async fn wait_until_ready<T, E>(
        mut self,
        probe: impl AsyncFn() -> Result<T, E>,
    ) -> Result<T>
    where
        E: Into<anyhow::Error>,
    {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let error = match timeout_at(deadline, probe()).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => error.into(),
                Err(elapsed) => elapsed.into(),
            };
            if let Some(status) = self.child.try_wait()? {
                return Err(self.exit_error(status));
            }
            if Instant::now() >= deadline {
                return Err(
                    self.start_error(&format!("not ready after {START_TIMEOUT:?}: {error:#}"))
                );
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Waits for a program that prepares the server's data.
    pub async fn wait_until_finished(mut self) -> Result<()> {
        let status = self.child.wait().await?;
        if status.success() { Ok(()) } else { Err(self.exit_error(status)) }
    }

    fn exit_error(&self, status: ExitStatus) -> anyhow::Error {
        self.start_error(&status.to_string())
    }

    fn start_error(&self, reason: &str) -> anyhow::Error {
        let log = fs::read(&self.log_path).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines = log.lines().filter(|line| !line.trim().is_empty());
        let mut tail: Vec<_> = lines.rev().take(LOG_TAIL_LINES).collect();
        tail.reverse();
        anyhow!(
            "{} failed to start ({reason}). The end of {}:\n  {}",
            self.name,
            self.log_path.display(),
            tail.join("\n  ")
        )
    }
}
