//! Finds the servers' programs: on `PATH`, or where packages put them without adding them to it.
//! `scripts/install-servers` looks in the same places.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

/// These folders are searched after `PATH`. A `*` stands for a version.
const FOLDER_PATTERNS: &[&str] = &[
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/lib/rabbitmq/bin",
    "/opt/homebrew/sbin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/opt/homebrew/opt/erlang*/bin",
    "/usr/local/sbin",
    "/usr/local/opt/postgresql*/bin",
    "/usr/local/opt/erlang*/bin",
];

pub struct Programs {
    pub initdb: PathBuf,
    pub postgres: PathBuf,
    pub redis: PathBuf,
    pub rabbitmq: PathBuf,
    pub epmd: PathBuf,
}

impl Programs {
    pub fn find() -> Result<Self> {
        let no_postgres =
            || Package { server: "Postgres", apt: "postgresql", brew: "postgresql@17" }.advice();
        let no_redis = || Package { server: "Redis", apt: "redis-server", brew: "redis" }.advice();
        let no_rabbitmq =
            || Package { server: "RabbitMQ", apt: "rabbitmq-server", brew: "rabbitmq" }.advice();
        let initdb = find_beside("initdb", "postgres").with_context(no_postgres)?;
        Ok(Self {
            postgres: initdb.with_file_name("postgres"),
            initdb,
            redis: (candidates("redis-server").chain(candidates("valkey-server")))
                .next()
                .with_context(no_redis)?,
            rabbitmq: find_beside("rabbitmq-server", "rabbitmq-env").with_context(no_rabbitmq)?,
            epmd: candidates("epmd").next().with_context(no_rabbitmq)?,
        })
    }
}

/// What a server is called in each package manager.
struct Package {
    server: &'static str,
    apt: &'static str,
    brew: &'static str,
}

impl Package {
    /// Says how to install the server.
    fn advice(&self) -> String {
        let command = if cfg!(target_os = "macos") {
            format!("brew install {}", self.brew)
        } else {
            format!("sudo apt-get install {}", self.apt)
        };
        format!("{} is not installed; run `scripts/install-servers` or `{command}`", self.server)
    }
}

/// Finds the program `name` in a folder that also holds `companion`, and so a whole installation.
fn find_beside(name: &str, companion: &str) -> Option<PathBuf> {
    candidates(name).find_map(|program| installed_beside(&program, companion))
}

/// Resolves the symlink `program`, and returns the file with the link's name in the target's
/// folder. Returns `None` unless both that file and `companion` exist there.
///
/// The link's own target will not do. Packages point `rabbitmq-server` at a wrapper that switches
/// to the system's user and folders, and that calls itself for ever if it is run by its own name.
fn installed_beside(program: &Path, companion: &str) -> Option<PathBuf> {
    let namesake = program.canonicalize().ok()?.with_file_name(program.file_name()?);
    (namesake.exists() && namesake.with_file_name(companion).exists()).then_some(namesake)
}

/// Every program of this name, with those on `PATH` first.
fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .chain(FOLDER_PATTERNS.iter().flat_map(|pattern| expand(pattern)))
        .collect();
    folders.into_iter().filter_map(move |folder| which::which(folder.join(name)).ok())
}

/// Lists the folders that match a pattern, newest version first.
fn expand(pattern: &str) -> Vec<PathBuf> {
    let Some((prefix, rest)) = pattern.split_once("*/") else {
        return vec![pattern.into()];
    };
    let (parent, _) = prefix.rsplit_once('/').unwrap_or_default();
    let entries = fs::read_dir(Path::new(parent)).into_iter().flatten();
    let mut folders: Vec<_> = entries
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|folder| folder.to_string_lossy().starts_with(prefix))
        .map(|folder| folder.join(rest))
        .collect();
    folders.sort_by(|a, b| b.cmp(a));
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_stands_for_every_installed_version_newest_first() {
        let root = tempfile::tempdir().unwrap();
        for name in ["pgsql-15", "pgsql-17", "other"] {
            fs::create_dir(root.path().join(name)).unwrap();
        }
        assert_eq!(
            expand(&format!("{}/pgsql-*/bin", root.path().display())),
            ["pgsql-17/bin", "pgsql-15/bin"].map(|folder| root.path().join(folder))
        );
    }

    #[test]
    fn a_link_to_a_wrapper_leads_to_the_real_script_beside_it() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        fs::create_dir(root.join("lib")).unwrap();
        for file in ["lib/wrapper", "lib/server", "lib/helper"] {
            fs::write(root.join(file), "").unwrap();
        }
        let link = root.join("server");
        std::os::unix::fs::symlink("lib/wrapper", &link).unwrap();

        assert_eq!(installed_beside(&link, "helper"), Some(root.join("lib/server")));
        assert_eq!(installed_beside(&link, "another helper"), None);
    }

    #[test]
    fn the_install_script_looks_in_the_same_places() {
        let script = include_str!("../../scripts/install-servers");
        let (_, rest) = script.split_once("places=(").unwrap();
        let (places, _) = rest.split_once(')').unwrap();
        assert_eq!(places.split_whitespace().collect::<Vec<_>>(), FOLDER_PATTERNS);
    }
}
