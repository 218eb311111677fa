//! Traces, which show where a request spent its time.
//!
//! Much of a request's work is shared with others: one transaction commits many checkouts, and one
//! round of the relay publishes all their messages. So a task works for a list of [`Traces`], and a
//! [`Span`] is recorded in each of them. Every trace is then whole, with no links to follow. While
//! traces are off or a request is not sampled, the list is empty and nothing is built.
//!
//! The log's spans and events are not exported, since they hold paths and the text of errors. A
//! trace holds only what is passed to a [`Span`], and that must never be text from a caller.
//! Test: `a_purchase_leaves_nothing_of_its_buyer_in_the_traces`.

mod exporter;
mod settings;
mod span;
mod traces;

pub use opentelemetry::{KeyValue, trace::SpanKind};

pub use self::{
    exporter::{Exporter, is_on},
    settings::Settings,
    span::{Span, describe},
    traces::Traces,
};
