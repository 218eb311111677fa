//! Gives each round trip to Redis a span, with the command's name and none of its keys or values.

use redis::{Arg, Cmd, RedisResult};

use crate::infra::trace::{KeyValue, Span, SpanKind, describe};

pub(super) fn of_command(command: &Cmd) -> Span {
    start(|| match command.args_iter().next() {
        Some(Arg::Simple(name)) => String::from_utf8_lossy(name).into_owned(),
        _ => String::new(),
    })
}

pub(super) fn of_pipeline() -> Span {
    start(|| "PIPELINE".to_owned())
}

fn start(operation: impl FnOnce() -> String) -> Span {
    Span::start(|| {
        let name = format!("Redis {}", operation());
        describe(SpanKind::Client, name, [KeyValue::new("db.system.name", "redis")])
    })
}

pub(super) fn finish<T>(mut span: Span, reply: &RedisResult<T>) {
    let Err(error) = reply else { return };
    match error.code() {
        // This only asks for a script's text, which is sent next.
        Some("NOSCRIPT") => {}
        Some(code) => span.fail(code),
        None => span.fail("connection"),
    }
}
