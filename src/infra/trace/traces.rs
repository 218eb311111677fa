//! The traces for which a task is working, and the form in which they travel with a message.

use std::{collections::HashMap, sync::Arc};

use opentelemetry::{
    Context,
    propagation::TextMapPropagator,
    trace::{SpanContext, TraceContextExt},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tokio::task::futures::TaskLocalFuture;

/// The most traces in which one piece of shared work is recorded. It is enough for every job of a
/// group commit.
const MAX_TRACES: usize = 256;

tokio::task_local! {
    static CURRENT: Traces;
}

/// The parents of the next span: one for each sampled request that the work serves.
#[derive(Clone, Debug, Default)]
pub struct Traces(Option<Arc<[SpanContext]>>);

impl Traces {
    pub fn current() -> Self {
        CURRENT.try_get().unwrap_or_default()
    }

    /// The traces of work that serves all of `parts` at once.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::of(parts.into_iter().flat_map(Self::parents).cloned())
    }

    /// Runs `work` for these traces, and for no others.
    pub fn scope<F: Future>(self, work: F) -> TaskLocalFuture<Self, F> {
        CURRENT.scope(self, work)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Writes the traces as `traceparent` values with commas between them, unless there are none.
    pub fn to_text(&self) -> Option<String> {
        let traceparent =
            |parent: &SpanContext| format!("00-{}-{}-01", parent.trace_id(), parent.span_id());
        let parents = self.0.as_ref()?;
        Some(Vec::from_iter(parents.iter().map(traceparent)).join(","))
    }

    /// Reads what [`Self::to_text`] wrote, and passes over anything else.
    pub fn from_text(text: &str) -> Self {
        Self::of(text.split(',').map(|one| read_traceparent(one).span().span_context().clone()))
    }

    pub(super) fn of(parents: impl Iterator<Item = SpanContext>) -> Self {
        let mut parents = Vec::from_iter(parents.filter(SpanContext::is_sampled));
        // Two messages of one request name the same parent, which must not get each span twice.
        parents.sort_unstable_by_key(|parent| {
            (parent.span_id().to_bytes(), parent.trace_id().to_bytes())
        });
        parents.dedup();
        parents.truncate(MAX_TRACES);
        Self((!parents.is_empty()).then(|| parents.into()))
    }

    pub(super) fn parents(&self) -> &[SpanContext] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// Gives an empty context if the value is not valid. `tracestate` is never read, since it is free
/// text from the caller, and would be exported with every span.
pub(super) fn read_traceparent(value: &str) -> Context {
    let headers = HashMap::from([("traceparent".to_owned(), value.to_owned())]);
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traceparent(number: usize) -> String {
        format!("00-{number:032x}-{number:016x}-01")
    }

    #[test]
    fn text_keeps_each_sampled_parent_once_and_nothing_else() {
        let unsampled = traceparent(3).replace("-01", "-00");
        let text = [traceparent(2), "rubbish".into(), traceparent(1), unsampled, traceparent(2)];
        let kept = Traces::from_text(&text.join(",")).to_text();
        assert_eq!(kept, Some([traceparent(1), traceparent(2)].join(",")));
        assert_eq!(Traces::from_text("").to_text(), None);
    }

    #[test]
    fn shared_work_is_recorded_in_a_bounded_number_of_traces() {
        let each = Vec::from_iter((1..1_000).map(|number| Traces::from_text(&traceparent(number))));
        assert_eq!(Traces::merged(&each).parents().len(), MAX_TRACES);
    }
}
