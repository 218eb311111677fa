//! The clap helpers and value parsers that the settings use.
//!
//! Error messages end up in logs, so they never quote a secret or a server's URL.

use std::{ops::RangeInclusive, time::Duration};

use clap::{ArgAction, builder::BoolishValueParser};
use ipnet::IpNet;
use openidconnect::IssuerUrl;
use secrecy::SecretString;
use url::{Host, Url};

use crate::infra::{queue::Broker, redis::Nodes};

pub trait Switch {
    /// Makes a flag that is true when it stands alone, and also takes `true` or `false`. clap's derive
    /// can call only methods that take an argument, so a field asks for this with `switch = ()`.
    fn switch(self, _: ()) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self, (): ()) -> Self {
        self.action(ArgAction::Set)
            .num_args(0..=1)
            .default_missing_value("true")
            .value_parser(BoolishValueParser::new())
    }
}

/// A parsed value, or the message that says what is wrong with the text.
type Parsed<T> = Result<T, String>;

pub fn redis_url(url: &str) -> Parsed<String> {
    Nodes::parse(url).map(|_| url.into()).map_err(|_| {
        "expected redis://:password@host, or redis+cluster://:password@host:port,host:port".into()
    })
}

pub fn amqp_url(url: &str) -> Parsed<String> {
    Broker::parse_urls(url)
        .map(|_| url.into())
        .map_err(|_| "expected amqp://user:password@host".into())
}

pub fn secret(text: &str) -> Parsed<SecretString> {
    if text.chars().count() < 32 {
        return Err("needs 32 characters or more".into());
    }
    Ok(text.into())
}

pub fn jwt_client(text: &str) -> Parsed<String> {
    let name = text.trim();
    if name.is_empty() {
        return Err("a client's name is empty".into());
    }
    Ok(name.into())
}

pub fn not_blank<T: From<String>>(text: &str) -> Parsed<T> {
    match text.trim() {
        "" => Err("must not be blank".into()),
        text => Ok(text.to_owned().into()),
    }
}

/// Keeps the text as it is, because a provider's tokens must name their issuer in exactly this way.
pub fn issuer(text: &str) -> Parsed<IssuerUrl> {
    if secure_url(text)?.path().contains("/.well-known/") {
        return Err("expected only the part before /.well-known".into());
    }
    IssuerUrl::new(text.trim().into()).map_err(|error| error.to_string())
}

pub fn public_url(text: &str) -> Parsed<Url> {
    let url = secure_url(text)?;
    if url.path() != "/" {
        return Err("expected an origin without a path, such as https://api.shop.example".into());
    }
    Ok(url)
}

/// Parses a URL to which secrets may be sent.
fn secure_url(text: &str) -> Parsed<Url> {
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    let is_secure =
        |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    let url = Url::parse(text).ok().filter(is_secure);
    let url = url.ok_or("expected a URL that starts with https://, or with http:// on loopback")?;
    if url.authority().contains('@') || url.query().is_some() || url.fragment().is_some() {
        return Err("expected a URL without a user, a query or a fragment".into());
    }
    Ok(url)
}

pub fn namespace(text: &str) -> Parsed<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_plain || !(1..=64).contains(&text.len()) {
        return Err("expected 1 to 64 letters, digits, - or _".into());
    }
    Ok(text.into())
}

pub fn duration(range: RangeInclusive<Duration>) -> impl Fn(&str) -> Parsed<Duration> + Clone {
    move |text| match humantime::parse_duration(text) {
        Ok(duration) if range.contains(&duration) => Ok(duration),
        Ok(_) => {
            let least = humantime::format_duration(*range.start());
            let most = range.end().as_secs();
            Err(format!("{text} is not from {least} to {most}s"))
        }
        Err(_) => Err(format!("{text:?} is not a duration such as 90s or 30m")),
    }
}

pub fn one_of<T: std::str::FromStr>(choices: &'static str) -> impl Fn(&str) -> Parsed<T> + Clone {
    move |text| text.parse().map_err(|_| format!("{text:?} is not {choices}"))
}

/// One item of `RUSHCART_TRUSTED_PROXIES`.
#[derive(Clone)]
pub enum Proxy {
    /// The operator has said that there is no proxy.
    None,
    In(IpNet),
}

impl Proxy {
    pub fn network(&self) -> Option<IpNet> {
        match self {
            Self::None => None,
            Self::In(network) => Some(*network),
        }
    }
}

pub fn proxy(text: &str) -> Parsed<Proxy> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("none") {
        return Ok(Proxy::None);
    }
    let network = text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from));
    network
        .map(Proxy::In)
        .map_err(|_| format!("{text:?} is not none, an address, or a network such as 10.0.0.0/8"))
}

pub fn origin(text: &str) -> Parsed<String> {
    let url = Url::parse(text.trim()).ok().filter(|url| url.path() == "/");
    let origin = url.map(|url| url.origin()).filter(url::Origin::is_tuple);
    let origin =
        origin.ok_or_else(|| format!("{text:?} is not an origin such as https://shop.example"))?;
    Ok(origin.ascii_serialization())
}
