//! The one set of servers that all tests share.
//!
//! `RUSHCART_TEST_SERVERS` may name a file with the output of a running `rushcart servers`, which
//! saves their start on every run. Otherwise the first test to need them starts them.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use url::Url;

use super::process::BUILT_BINARY;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Server {
    Postgres,
    Redis,
    RabbitMq,
}

impl Server {
    pub const ALL: [Self; 3] = [Self::Postgres, Self::Redis, Self::RabbitMq];

    /// Returns the name of the setting that holds this server's URL.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Postgres => "DATABASE_URL",
            Self::Redis => "REDIS_URL",
            Self::RabbitMq => "AMQP_URL",
        }
    }
}

/// `rushcart servers` prints this URL last.
const RABBITMQ_API_URL: &str = "RABBITMQ_API_URL";

/// The `NAME=URL` lines that `rushcart servers` printed.
#[derive(Clone)]
pub(super) struct Urls(String);

impl Urls {
    pub fn shared() -> &'static Self {
        &SHARED.urls
    }

    /// Reads the output of `rushcart servers`, and so waits until the servers are up.
    pub fn read(owner: &mut Child) -> Self {
        let mut output = String::new();
        let mut stdout = BufReader::new(owner.stdout.as_mut().unwrap());
        while !output.contains(RABBITMQ_API_URL) && stdout.read_line(&mut output).unwrap() > 0 {}
        Self(output)
    }

    pub fn of(&self, server: Server) -> Url {
        self.named(server.setting())
    }

    pub fn rabbitmq_api(&self) -> Url {
        self.named(RABBITMQ_API_URL)
    }

    fn named(&self, name: &str) -> Url {
        let url = self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        let url = url.unwrap_or_else(|| panic!("`rushcart servers` gave no {name}:\n{}", self.0));
        url.parse().unwrap()
    }
}

struct Shared {
    urls: Urls,
    /// The `rushcart servers` process is never dropped. It stops when its standard input closes, which
    /// happens however this process ends.
    _owner: Option<Child>,
}

static SHARED: LazyLock<Shared> = LazyLock::new(|| match env::var_os("RUSHCART_TEST_SERVERS") {
    Some(file) => Shared {
        urls: Urls(fs::read_to_string(file).expect("RUSHCART_TEST_SERVERS names a readable file")),
        _owner: None,
    },
    None => start(),
});

fn start() -> Shared {
    let script = r#""$0" servers --until-stdin-closes --data-dir "$1" 2>&1; rm -rf "$1""#;
    let mut owner = Command::new("sh")
        .args(["-c", script, BUILT_BINARY])
        .arg(tempfile::tempdir().unwrap().keep())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        // A signal that ends the tests must leave the shell alive to clean up.
        .process_group(0)
        .spawn()
        .unwrap();
    Shared { urls: Urls::read(&mut owner), _owner: Some(owner) }
}
