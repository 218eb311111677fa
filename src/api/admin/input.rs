//! Reads the fields of a request's query string and form, and parses them.
//!
//! A field in the form replaces one of the same name in the query string. Each parser's error
//! names its field, so that a dialog can show it there.

use std::{collections::BTreeMap, str::FromStr};

use axum::{
    body::Bytes,
    extract::{FromRequest, Multipart, Request, multipart::MultipartError},
    http::{Method, StatusCode, header::CONTENT_TYPE},
};
use chrono::{DateTime, MappedLocalTime, NaiveDateTime, Utc};
use chrono_tz::Tz;
use rust_decimal::Decimal;

use crate::common::{
    error::{Error, Result, UserError},
    money::{PriceInput, parse_decimal},
    time::Timestamp,
};

pub const MAX_UPLOAD_MIB: usize = 16;

#[derive(Default)]
pub struct Input {
    fields: BTreeMap<String, String>,
    file: Bytes,
    /// Whether reading the uploaded file failed partway, as it does at the size limit.
    is_upload_truncated: bool,
}

impl Input {
    pub async fn read(request: Request) -> Result<Self> {
        let mut input = Self::default();
        input.add_encoded(request.uri().query().unwrap_or_default().as_bytes())?;
        let content_type = request.headers().get(CONTENT_TYPE);
        if content_type.is_some_and(|value| value.as_bytes().starts_with(b"multipart/")) {
            let parts = Multipart::from_request(request, &()).await.map_err(unreadable)?;
            if let Err(error) = input.add_parts(parts).await {
                // Leave an oversized file for `Self::file` to report, so that the error appears
                // beside the file field.
                let is_file_too_big =
                    input.is_upload_truncated && error.status() == StatusCode::PAYLOAD_TOO_LARGE;
                if !is_file_too_big {
                    return Err(unreadable(error));
                }
            }
        } else if request.method() == Method::POST {
            input.add_encoded(&Bytes::from_request(request, &()).await.map_err(unreadable)?)?;
        }
        if input.fields.values().any(|value| value.contains('\0')) {
            return Err(unreadable("it has a NUL character"));
        }
        Ok(input)
    }

    fn add_encoded(&mut self, encoded: &[u8]) -> Result<()> {
        let pairs = serde_urlencoded::from_bytes::<Vec<(String, String)>>(encoded);
        self.fields.extend(pairs.map_err(unreadable)?);
        Ok(())
    }

    async fn add_parts(&mut self, mut parts: Multipart) -> Result<(), MultipartError> {
        while let Some(part) = parts.next_field().await? {
            let name = part.name().unwrap_or_default().to_owned();
            if name == "file" {
                self.file = part.bytes().await.inspect_err(|_| self.is_upload_truncated = true)?;
            } else {
                self.fields.insert(name, part.text().await?);
            }
        }
        Ok(())
    }

    pub fn file(&self) -> Result<&[u8], UserError> {
        if self.is_upload_truncated || self.file.len() > MAX_UPLOAD_MIB << 20 {
            return Err(UserError::invalid("file", too_big_message()));
        }
        Ok(&self.file)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// Yields each field's name and then its value, sorted by name.
    pub fn names_and_values(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().flat_map(|(name, value)| [name.as_str(), value.as_str()])
    }

    /// Yields the rest of each field's name that starts with `prefix`.
    pub fn names_after(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.fields.keys().filter_map(move |name| name.strip_prefix(prefix))
    }

    /// The field exactly as it was sent.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// The field trimmed, or empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.raw(name).unwrap_or_default().trim()
    }

    /// The field trimmed, or `None` if it is absent or blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// What the field held when its form was opened. This is empty unless the dialog
    /// calls `remember_shown`.
    pub fn shown(&self, name: &str) -> &str {
        self.text(&format!("shown.{name}"))
    }

    /// Whether the form had this field, and the admin did not leave it as it was shown.
    pub fn is_changed(&self, name: &str) -> bool {
        self.raw(name).is_some() && self.text(name) != self.shown(name)
    }

    /// Parses a field that the admin does not type, such as a select or a hidden field. A blank one
    /// is `None`, which in a filter means "any".
    pub fn choice<T: FromStr>(&self, name: &str) -> Result<Option<T>, UserError> {
        let unknown =
            |text| UserError::invalid(name, format!("{text:?} is not a choice for {name}."));
        self.filled(name).map(|text| text.parse().map_err(|_| unknown(text))).transpose()
    }

    /// Reads the path of a dashboard page to go on to. Any other value is ignored, because it could
    /// lead an admin to another site.
    pub fn dashboard_path(&self, name: &str) -> Option<&str> {
        self.filled(name).filter(|path| is_dashboard_path(path))
    }

    /// Parses a whole number.
    pub fn integer(&self, name: &str) -> Result<i32, UserError> {
        let message = "Enter a whole number of up to nine digits.";
        self.text(name).parse().map_err(|_| UserError::invalid(name, message))
    }

    pub fn decimal(&self, name: &str) -> Result<Decimal, UserError> {
        let message = "Enter an amount such as 19.90, with a point and no grouping.";
        parse_decimal(self.text(name)).ok_or_else(|| UserError::invalid(name, message))
    }

    /// Parses a list such as `18.50 EUR, 2900 JPY`. A blank field is an empty list.
    pub fn prices(&self, name: &str) -> Result<Vec<PriceInput>, UserError> {
        let parse = |price: &str| {
            let (amount, code) = price.split_once(char::is_whitespace)?;
            Some(PriceInput { amount: parse_decimal(amount)?, currency_code: code.trim().into() })
        };
        let message = "Enter prices such as 18.50 EUR, 2900 JPY, with a point and no grouping.";
        let prices = self.text(name).split(',').map(str::trim).filter(|price| !price.is_empty());
        prices.map(|price| parse(price).ok_or_else(|| UserError::invalid(name, message))).collect()
    }

    /// Parses a duration such as `15m` into seconds.
    pub fn seconds(&self, name: &str) -> Result<i32, UserError> {
        let duration = humantime::parse_duration(self.text(name)).ok();
        let seconds = duration.and_then(|duration| duration.as_secs().try_into().ok());
        seconds.ok_or_else(|| UserError::invalid(name, "Enter a time such as 90s, 15m or 2h."))
    }

    /// Parses a local time in `zone`. A time that daylight saving skips or repeats is refused.
    pub fn time(&self, name: &str, zone: Tz) -> Result<DateTime<Utc>, UserError> {
        let refuse = |message: String| UserError::invalid(name, message);
        let parse = |format| NaiveDateTime::parse_from_str(self.text(name), format).ok();
        let local = ["%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"].into_iter().find_map(parse);
        let local = local.ok_or_else(|| refuse("Enter a date and a time.".into()))?;
        Timestamp::try_from(local.and_utc()).map_err(|message| refuse(message.into()))?;
        match local.and_local_timezone(zone) {
            MappedLocalTime::Single(time) => Ok(time.to_utc()),
            MappedLocalTime::None => Err(refuse(format!("Clocks in {zone} skip this time."))),
            MappedLocalTime::Ambiguous(..) => {
                Err(refuse(format!("Clocks in {zone} show this time twice. Give it in UTC.")))
            }
        }
    }
}

pub fn is_dashboard_path(path: &str) -> bool {
    path.starts_with("/admin") && path.bytes().all(|byte| byte.is_ascii_graphic())
}

pub fn too_big_message() -> String {
    format!(
        "This file is over {MAX_UPLOAD_MIB} MiB. Split it, or load a catalog with the command rushcart import."
    )
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::BadRequest(format!("The request cannot be read: {cause}."))
}
