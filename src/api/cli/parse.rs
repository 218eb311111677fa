//! Parses the command line. A missing or invalid setting is reported in one line that names its
//! environment variable. The line does not quote the value, which may be a secret.

use std::error::Error;

use anyhow::{Context, anyhow};
use clap::{
    Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};

use super::dev_settings::DevFolder;
use crate::common::link::parse_web_url;

/// Parses the command line. If it lacks a database, it is parsed again with the settings of a running
/// `rushcart dev`.
pub fn arguments<T: Parser>() -> anyhow::Result<T> {
    let command = DevFolder::add_flag(name_values_after_variables(T::command()));
    let mut matches = command.clone().try_get_matches();
    if let Some(folder) =
        matches.as_ref().err().and_then(|error| dev_folder_to_fall_back_on(&command, error))
    {
        let no_shop = "DATABASE_URL: must be set, unless `rushcart dev` is running in --data-dir";
        matches = folder.settings().context(no_shop)?.apply(command).try_get_matches();
    }
    let matches = matches.map_err(|error| match in_one_line(&error) {
        Some(line) => anyhow!(line),
        None => error.exit(),
    })?;
    Ok(T::from_arg_matches(&matches)?)
}

/// Returns the `--data-dir` to take settings from, if parsing failed for lack of `DATABASE_URL` and
/// the command has that flag.
fn dev_folder_to_fall_back_on(command: &clap::Command, error: &clap::Error) -> Option<DevFolder> {
    let missing = error.get(ContextKind::InvalidArg)?.to_string();
    if error.kind() != ErrorKind::MissingRequiredArgument || !missing.contains("DATABASE_URL") {
        return None;
    }
    DevFolder::from_matches(&command.clone().ignore_errors(true).try_get_matches().ok()?)
}

/// Makes clap describe a setting as `--order-ttl <RUSHCART_ORDER_TTL>`.
fn name_values_after_variables(command: clap::Command) -> clap::Command {
    command.mut_subcommands(name_values_after_variables).mut_args(|arg| match arg.get_env() {
        Some(variable) => {
            let name = variable.to_string_lossy().into_owned();
            arg.value_name(name)
        }
        None => arg,
    })
}

/// Formats an error about a setting as one line. Returns `None` for output that is best left to
/// clap, such as help and unknown flags.
fn in_one_line(error: &clap::Error) -> Option<String> {
    let cause = match (error.kind(), error.get(ContextKind::ValidValue)) {
        (ErrorKind::MissingRequiredArgument, _) => "must be set".to_owned(),
        (ErrorKind::ArgumentConflict, _) => {
            format!("cannot be set beside {}", error.get(ContextKind::PriorArg)?)
        }
        (ErrorKind::ValueValidation, _) => error.source()?.to_string(),
        (ErrorKind::InvalidValue, Some(ContextValue::Strings(valid))) if !valid.is_empty() => {
            format!("expected one of {}", valid.join(", "))
        }
        _ => return None,
    };
    Some(format!("{}: {cause}", error.get(ContextKind::InvalidArg)?))
}

/// Parses an HTTP or HTTPS URL. The error does not quote the URL, which may hold a secret.
pub fn web_url(text: &str) -> Result<url::Url, String> {
    parse_web_url(text).ok_or_else(|| "expected a URL that starts with http:// or https://".into())
}
