//! One timed step of some work.

use std::borrow::Cow;

use opentelemetry::{
    Context, KeyValue, Value,
    trace::{
        Span as _, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TraceId, Tracer,
    },
};

use super::{
    exporter::tracer,
    traces::{Traces, read_traceparent},
};

/// A step that lasts until this is dropped. It has one copy in each of its traces.
#[must_use = "a span ends when it is dropped"]
#[derive(Default)]
pub struct Span(Vec<opentelemetry_sdk::trace::Span>);

/// What a span starts with.
pub fn describe(
    kind: SpanKind,
    name: impl Into<Cow<'static, str>>,
    attributes: impl IntoIterator<Item = KeyValue>,
) -> SpanBuilder {
    SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes)
}

impl Span {
    /// Starts a request's first span if the sampler chooses it. A valid `traceparent` is continued.
    pub fn of_request(
        traceparent: Option<&str>,
        description: impl FnOnce() -> SpanBuilder,
    ) -> Self {
        let Some(tracer) = tracer() else { return Self::default() };
        let caller = traceparent.map(read_traceparent).unwrap_or_default();
        let span = tracer.build_with_context(description(), &caller);
        Self(Vec::from_iter(span.is_recording().then_some(span)))
    }

    /// Starts a span in the current task's traces. `description` is called only if there are any.
    pub fn start(description: impl FnOnce() -> SpanBuilder) -> Self {
        Self::start_in(&Traces::current(), description)
    }

    /// Starts a span that has only a name, such as a wait within this instance.
    pub fn named(name: &'static str) -> Self {
        Self::start(|| SpanBuilder::from_name(name))
    }

    pub fn start_in(traces: &Traces, description: impl FnOnce() -> SpanBuilder) -> Self {
        let Some(tracer) = tracer().filter(|_| !traces.is_empty()) else { return Self::default() };
        let description = description();
        let child_of = |parent: &SpanContext| {
            let parent = Context::new().with_remote_span_context(parent.clone());
            tracer.build_with_context(description.clone(), &parent)
        };
        Self(traces.parents().iter().map(child_of).collect())
    }

    /// The traces for the steps within this one.
    pub fn inside(&self) -> Traces {
        if self.0.is_empty() {
            return Traces::default();
        }
        Traces::of(self.0.iter().map(|span| span.span_context().clone()))
    }

    /// The id of the first of the span's traces.
    pub fn trace_id(&self) -> Option<TraceId> {
        self.0.first().map(|span| span.span_context().trace_id())
    }

    pub fn rename(&mut self, name: &str) {
        for span in &mut self.0 {
            span.update_name(name.to_owned());
        }
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        let attribute = KeyValue::new(key, value);
        for span in &mut self.0 {
            span.set_attribute(attribute.clone());
        }
    }

    /// Marks the step as failed. Pass a code and never a message, which may quote a caller's input.
    pub fn fail(&mut self, code: &str) {
        for span in &mut self.0 {
            span.set_attribute(KeyValue::new("error.type", code.to_owned()));
            span.set_status(Status::error(""));
        }
    }
}
