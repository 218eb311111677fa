//! The folder that holds the private servers' data, logs and secrets.
//!
//! Only one run uses it at a time, and no other user of the machine can read anything in it.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use rand::distr::{Alphanumeric, SampleString};

/// A data folder that no other run can claim while this value lives.
pub struct Folder {
    root: PathBuf,
    _lock: File,
}

impl Folder {
    /// Creates the folder if need be, and locks it. The lock is released when the process exits,
    /// even by a crash.
    pub fn claim(path: &Path) -> Result<Self> {
        let unusable = || format!("cannot use {} as the data folder", path.display());
        create_private_dir(path)?;
        let root = path.canonicalize().with_context(unusable)?;
        let lock = File::open(&root).with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root, _lock: lock }),
            Err(TryLockError::WouldBlock) => bail!(
                "another rushcart is using {}; stop it, or choose another --data-dir",
                root.display()
            ),
            Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
        }
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Returns the path of a subfolder, which it creates on first use.
    pub(super) fn subfolder(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        create_private_dir(&path)?;
        Ok(path)
    }

    /// Returns a random secret that stays the same from run to run, and needs no escaping anywhere.
    pub fn secret(&self, name: &str) -> Result<String> {
        if let Some(secret) = self.kept(name)? {
            return Ok(secret);
        }
        let secret = Alphanumeric.sample_string(&mut rand::rng(), 32);
        self.keep(name, &secret)?;
        Ok(secret)
    }

    /// Stores a secret for later runs, and returns the path of its file.
    pub fn keep(&self, name: &str, secret: &str) -> Result<PathBuf> {
        let path = self.subfolder("secrets")?.join(name);
        write_private(&path, secret)?;
        Ok(path)
    }

    /// Reads a secret from the folder at `path`, without claiming it. Returns `None` unless a
    /// running process has claimed the folder.
    pub fn secret_of_running_owner(path: &Path, name: &str) -> Option<String> {
        let is_claimed =
            matches!(File::open(path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        fs::read_to_string(path.join("secrets").join(name)).ok().filter(|_| is_claimed)
    }

    /// Reads the secret that [`Self::keep`] stored under this name, if it did.
    pub fn kept(&self, name: &str) -> Result<Option<String>> {
        let path = self.subfolder("secrets")?.join(name);
        let secret = path.exists().then(|| fs::read_to_string(&path)).transpose();
        secret.with_context(|| format!("cannot read {}", path.display()))
    }
}

fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Replaces a file with one that only its owner can read. A crash never leaves half of it.
pub(super) fn write_private(path: &Path, text: &str) -> Result<()> {
    let draft = path.with_added_extension("new");
    let write = || {
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
