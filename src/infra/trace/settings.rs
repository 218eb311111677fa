//! Reads the `OTEL_` variables that the SDK ignores, or whose mistakes it would pass over. The SDK
//! reads the rest itself: headers, the sampler and the sizes of batches.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use opentelemetry_otlp::Protocol;

use crate::common::link::parse_web_url;

/// The specification's default for how long one export may take.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Settings {
    pub protocol: Protocol,
    pub timeout: Duration,
    pub service_name: Option<String>,
}

impl Settings {
    /// Returns `None` if traces are off, which they are unless a variable asks for them.
    pub fn from_env() -> Result<Option<Self>> {
        if Variable::read("OTEL_SDK_DISABLED").is_some_and(|disabled| disabled.is("true")) {
            return Ok(None);
        }
        let endpoint = Variable::of_exporter("ENDPOINT");
        match Variable::read("OTEL_TRACES_EXPORTER") {
            Some(exporter) if exporter.is("none") => return Ok(None),
            Some(exporter) if exporter.is("otlp") => {}
            Some(Variable { name, value }) => {
                bail!("{name}: {value} is not supported; use otlp or none")
            }
            None if endpoint.is_none() => return Ok(None),
            None => {}
        }
        if let Some(Variable { name, value }) = endpoint {
            // The error leaves out the URL, which may hold a secret.
            ensure!(
                parse_web_url(&value).is_some(),
                "{name}: this must be an http or https URL, such as http://collector:4318"
            );
        }
        Ok(Some(Self {
            protocol: protocol()?,
            timeout: timeout()?,
            service_name: Variable::read("OTEL_SERVICE_NAME").map(|service| service.value),
        }))
    }
}

fn protocol() -> Result<Protocol> {
    match Variable::of_exporter("PROTOCOL") {
        None => Ok(Protocol::HttpBinary),
        Some(protocol) if protocol.is("http/protobuf") => Ok(Protocol::HttpBinary),
        Some(protocol) if protocol.is("http/json") => Ok(Protocol::HttpJson),
        Some(Variable { name, value }) => bail!(
            "{name}: {value} is not supported; use http/protobuf or http/json, with the \
             collector's HTTP port, which is usually 4318"
        ),
    }
}

fn timeout() -> Result<Duration> {
    let Some(Variable { name, value }) = Variable::of_exporter("TIMEOUT") else {
        return Ok(DEFAULT_TIMEOUT);
    };
    let milliseconds = value.parse::<u32>().ok().filter(|milliseconds| *milliseconds > 0);
    let milliseconds = milliseconds
        .with_context(|| format!("{name}: {value} is not a number of milliseconds above 0"))?;
    Ok(Duration::from_millis(milliseconds.into()))
}

/// A variable that is set. By the specification, an empty one is not.
struct Variable {
    name: String,
    value: String,
}

impl Variable {
    fn read(name: &str) -> Option<Self> {
        let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
        Some(Self { name: name.to_owned(), value })
    }

    /// Reads an option of the exporter. The variable for traces wins over that for all signals.
    fn of_exporter(option: &str) -> Option<Self> {
        Self::read(&format!("OTEL_EXPORTER_OTLP_TRACES_{option}"))
            .or_else(|| Self::read(&format!("OTEL_EXPORTER_OTLP_{option}")))
    }

    fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }
}
