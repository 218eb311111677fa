//! Times each root field by itself, counts its errors, and gives it a span.
//!
//! An extension of async-graphql could do this, but any extension makes every field at every depth
//! allocate. Wrapping the root types costs a lookup and a few atomic additions for each root field.
//! Test: `each_root_field_of_a_request_has_its_own_time_and_errors`.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use async_graphql::{
    ContainerType, Context, ContextSelectionSet, ObjectType, OutputType, PathSegment, Positioned,
    ServerError, ServerResult, Value, parser::types::Field, registry::Registry,
};

use super::{errors::code_of, types::root_fields};
use crate::{
    common::error::ErrorCode,
    infra::{
        stats::{Histogram, Metric, Stats},
        trace::{Span, SpanKind, describe},
    },
};

/// `Query` or `Mutation`, which it stands for in the schema.
pub struct Measured<Root> {
    root: Root,
    times: HashMap<&'static str, Histogram>,
    stats: Arc<Stats>,
}

impl<Root: OutputType + Default> Measured<Root> {
    pub fn new(stats: &Arc<Stats>) -> Self {
        let mut times = HashMap::new();
        for field in root_fields().filter(|field| field.parent == Root::type_name()) {
            let name = field.name;
            times.insert(name, stats.histogram(Metric::FieldTime(name)));
            // These counters exist from the start, so that Prometheus sees the first error as growth.
            for code in ErrorCode::OUR_FAULT {
                stats.counter(Metric::FieldErrors(name), code);
            }
        }
        Self { root: Root::default(), times, stats: stats.clone() }
    }
}

impl<Root: ContainerType> ContainerType for Measured<Root> {
    async fn resolve_field(&self, ctx: &Context<'_>) -> ServerResult<Option<Value>> {
        let Some((&name, time)) = self.times.get_key_value(ctx.item.node.name.node.as_str()) else {
            return Ok(None);
        };
        let _timer = time.timer();
        let mut span = Span::start(|| {
            describe(SpanKind::Internal, format!("{}.{name}", Root::type_name()), [])
        });

        let result = span.inside().scope(self.root.resolve_field(ctx)).await;

        if let Some(code) = result.as_ref().err().map(code_of).or_else(|| code_of_nulled(ctx)) {
            self.stats.counter(Metric::FieldErrors(name), code).add(1);
            span.set("rushcart.error.code", code.name());
            if ErrorCode::OUR_FAULT.contains(&code) {
                span.fail(code.name());
            }
        }
        result
    }
}

/// The code of the first error that made this root field, or a field within it, null.
/// async-graphql does not return such errors, but collects them for the whole request.
fn code_of_nulled(ctx: &Context<'_>) -> Option<ErrorCode> {
    let key = ctx.item.node.response_key().node.as_str();
    let is_within = |error: &&ServerError| matches!(error.path.first(), Some(PathSegment::Field(first)) if first == key);
    let errors = ctx.query_env.errors.lock().ok()?;
    errors.iter().find(is_within).map(code_of)
}

impl<Root: OutputType> OutputType for Measured<Root> {
    fn type_name() -> Cow<'static, str> {
        Root::type_name()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        Root::create_type_info(registry)
    }

    async fn resolve(
        &self,
        ctx: &ContextSelectionSet<'_>,
        field: &Positioned<Field>,
    ) -> ServerResult<Value> {
        self.root.resolve(ctx, field).await
    }
}

impl<Root: ObjectType> ObjectType for Measured<Root> {}
