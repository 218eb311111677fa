//! Carries traces through RabbitMQ, and gives each call to it a span.

use lapin::{
    BasicProperties,
    message::Delivery,
    types::{AMQPValue, FieldTable},
};

use super::message::{OutboxMessage, Queue};
use crate::infra::trace::{KeyValue, Span, SpanKind, Traces, describe};

/// The header is not `traceparent`, since one message may serve many requests.
const TRACES_HEADER: &str = "rushcart-traces";

/// Adds a work message's traces to its properties, for its consumer. The shop's events get none.
pub(super) fn with_traces(properties: BasicProperties, message: &OutboxMessage) -> BasicProperties {
    if message.is_event() {
        return properties;
    }
    let Some(traces) = message.traces.to_text() else { return properties };
    let mut headers = FieldTable::default();
    headers.insert(TRACES_HEADER.into(), AMQPValue::LongString(traces.into()));
    properties.with_headers(headers)
}

fn traces_of(delivery: &Delivery) -> Option<Traces> {
    match delivery.properties.headers().as_ref()?.inner().get(TRACES_HEADER)? {
        AMQPValue::LongString(text) => {
            Some(Traces::from_text(str::from_utf8(text.as_bytes()).ok()?))
        }
        _ => None,
    }
}

/// The span of publishing these messages, in the traces of the requests that caused them.
pub(super) fn of_publishing(messages: &[OutboxMessage]) -> Span {
    let traces = Traces::merged(messages.iter().map(|message| &message.traces));
    Span::start_in(&traces, || {
        describe(SpanKind::Producer, "RabbitMQ publish", [system(), batch_size(messages.len())])
    })
}

/// The span of handling these messages, in the traces of the requests that caused them.
pub(super) fn of_consuming(queue: Queue, batch: &[Delivery]) -> Span {
    let traces = Traces::merged(&Vec::from_iter(batch.iter().filter_map(traces_of)));
    Span::start_in(&traces, || {
        let destination = KeyValue::new("messaging.destination.name", queue.name());
        let attributes = [system(), destination, batch_size(batch.len())];
        describe(SpanKind::Consumer, format!("Process {}", queue.name()), attributes)
    })
}

/// The span of a question that the current request asks the broker.
pub(super) fn of_question(name: &'static str) -> Span {
    Span::start(|| describe(SpanKind::Client, name, [system()]))
}

fn system() -> KeyValue {
    KeyValue::new("messaging.system", "rabbitmq")
}

fn batch_size(messages: usize) -> KeyValue {
    KeyValue::new("messaging.batch.message_count", messages as i64)
}
