//! Reads `DATABASE_URL`. The driver knows three of libpq's six values of `sslmode`, and not
//! `sslrootcert`, so those two parameters are taken out first.

use anyhow::{Context, bail};
use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{SslMode as DriverMode, SslNegotiation},
};

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl SslMode {
    pub fn insists_on_tls(self) -> bool {
        matches!(self, Self::Require | Self::VerifyCa | Self::VerifyFull)
    }
}

pub struct DatabaseUrl {
    pub(super) config: Config,
    pub(super) ssl_mode: SslMode,
    /// The `sslrootcert` file. If there is one, only the CAs in it are trusted.
    pub(super) root_file: Option<String>,
}

impl DatabaseUrl {
    /// Parses a URL, or libpq's `host=… user=…` form. Errors never quote the text, which holds a
    /// password.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let UrlParts { start, parameters } = UrlParts::split(text);
        let mut for_driver = start.to_owned();
        let mut sslmode = None;
        let mut sslrootcert = None;
        for parameter in parameters {
            let without_separator = parameter.trim_end_matches('&').trim_end();
            match without_separator.split_once('=').unwrap_or_default() {
                ("sslmode", value) => sslmode = Some(decode(value)),
                ("sslrootcert", value) => sslrootcert = Some(decode(value)),
                ("sslcert" | "sslkey", _) => bail!("client certificates are not supported"),
                _ => for_driver.push_str(parameter),
            }
        }
        let config =
            for_driver.parse::<Config>().ok().filter(|config| !config.get_hosts().is_empty());
        let config = config.context(
            "expected postgres://user:password@host/database, with no unknown parameter",
        )?;

        let host_count = config.get_hosts().len();
        if ![0, 1, host_count].contains(&config.get_ports().len()) {
            bail!("expected one port for each host, as in host:6432");
        }
        if ![0, host_count].contains(&config.get_hostaddrs().len()) {
            bail!("expected one hostaddr for each host");
        }

        let wants_system_roots = sslrootcert.as_deref() == Some("system");
        let root_file = sslrootcert.filter(|path| !wants_system_roots && !path.is_empty());
        let ssl_mode = match (sslmode, config.get_ssl_mode()) {
            (Some(name), _) => name.parse().ok().context(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full",
            )?,
            // With `prefer`, a certificate that fails would lead to a connection in clear.
            (None, DriverMode::Prefer) if root_file.is_some() => SslMode::VerifyCa,
            (None, DriverMode::Prefer) if !wants_system_roots => SslMode::Prefer,
            (None, DriverMode::Disable) => SslMode::Disable,
            (None, _) => SslMode::VerifyFull,
        };
        if wants_system_roots && !ssl_mode.insists_on_tls() {
            bail!("sslrootcert=system needs sslmode=verify-full");
        }
        // A weaker mode would fall back to a connection in clear. libpq refuses it too.
        if config.get_ssl_negotiation() == SslNegotiation::Direct && !ssl_mode.insists_on_tls() {
            bail!("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full");
        }
        Ok(Self { config, ssl_mode, root_file })
    }
}

struct UrlParts<'a> {
    /// What precedes the parameters.
    start: &'a str,
    /// Each `name=value`, with the separator that follows it.
    parameters: Vec<&'a str>,
}

impl<'a> UrlParts<'a> {
    fn split(text: &'a str) -> Self {
        if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
            let parameters = text.split_inclusive(char::is_whitespace).collect();
            return Self { start: "", parameters };
        }
        // The driver lets a password hold a question mark.
        let login_end = text.find('@').unwrap_or(0);
        let question_mark = text.match_indices('?').map(|(at, _)| at).find(|at| *at > login_end);
        let (start, query) = text.split_at(question_mark.map_or(text.len(), |at| at + 1));
        Self { start, parameters: query.split_inclusive('&').collect() }
    }
}

fn decode(value: &str) -> String {
    percent_decode_str(value.trim_matches('\'')).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tls_parameters_are_taken_out_and_the_rest_reaches_the_driver() {
        for text in [
            "postgres://shop:a?b@db/shop?sslmode=verify-ca&connect_timeout=3&sslrootcert=%2Fca.crt",
            "host=db sslmode='verify-ca' password=a?b sslrootcert=/ca.crt connect_timeout=3",
        ] {
            let DatabaseUrl { config, ssl_mode, root_file } = DatabaseUrl::parse(text).unwrap();
            assert!(ssl_mode == SslMode::VerifyCa, "{text}");
            assert_eq!(root_file.as_deref(), Some("/ca.crt"));
            assert_eq!(config.get_password(), Some(b"a?b".as_slice()));
            assert_eq!(config.get_connect_timeout().map(|time| time.as_secs()), Some(3));
        }
    }

    #[test]
    fn ports_and_addresses_must_pair_with_the_hosts() {
        let refusal = |text| DatabaseUrl::parse(text).err().map(|error| error.to_string());
        assert!(refusal("postgres://db/shop?port=6432").unwrap().contains("one port"));
        assert!(refusal("host=a,b hostaddr=10.0.0.1").unwrap().contains("one hostaddr"));
        assert_eq!(refusal("host=a,b port=6432"), None);
        assert_eq!(refusal("postgres://a,b:6432/shop"), None);
    }
}
