//! Runs the operations of a socket, whose results come as a stream.
//!
//! A subscription is opened once, and each of its states is then rendered by an execution of its
//! own; `following` says why. A step that meets an outage is tried again until it works, because
//! clients do not subscribe again after an error.
//! Test: `every_subscription_waits_through_an_outage_for_its_first_answer`.

use std::sync::Arc;

use async_graphql::{Response, parser::types::OperationType};
use futures_util::{
    FutureExt, StreamExt, TryFutureExt,
    stream::{self, BoxStream},
};
use tokio::time::sleep;

use super::{
    Answer, Engine, Operation, Rejection,
    audience::{Audience, Payload},
    recipe::Recipe,
};
use crate::{
    api::graphql::{
        Caller,
        answer_size::AnswerSize,
        following::{Followed, State, Step, Visibility},
    },
    common::error::Error,
    infra::{
        db,
        gate::Lane,
        pubsub::Pace,
        tasks::pause_before_retry,
        trace::{Span, SpanKind, describe},
    },
};

/// Rendering for a smaller audience than this waits for the processor as a query does. Otherwise
/// a client could have each of its subscriptions rendered ahead of the crowd's, by varying its
/// document.
const LARGE_AUDIENCE: usize = 16;

/// One result of an operation, or the rejection that ends it.
pub type Push = Result<Payload, Rejection>;

/// A subscriber's request, which the engine runs once for each [`Step`].
struct Subscriber<'a> {
    engine: &'a Engine,
    recipe: Recipe,
    caller: Arc<Caller>,
    request_id: &'a str,
}

/// All that a subscription holds between its results.
struct Subscription<'a> {
    subscriber: Subscriber<'a>,
    states: BoxStream<'static, State>,
    /// Only a public subscription has an audience.
    audience: Option<Arc<Audience>>,
}

/// Why a step did not give a flawless result.
enum Trouble {
    Outage,
    /// The subscriber is told of these errors. They are never shared, since they name the request.
    Failed(Push),
}

impl Engine {
    /// Runs an operation of any kind, and streams its results. A rejection ends the stream.
    pub fn stream<'a>(
        &'a self,
        operation: Box<Operation>,
        caller: Arc<Caller>,
        request_id: &'a str,
    ) -> BoxStream<'a, Push> {
        if operation.outline.kind != OperationType::Subscription {
            let push = async move {
                let span =
                    Span::of_request(None, || describe(SpanKind::Server, "WebSocket /graphql", []));
                let answer =
                    self.with_deadline(request_id, self.execute(*operation, caller, request_id));
                to_push(span.inside().scope(answer).await)
            };
            return stream::once(push).boxed();
        }
        // Only the recipe is kept while the subscription waits to start, as a crowd of them may.
        let recipe = Recipe::of(&operation);
        let start = Subscriber { engine: self, recipe, caller, request_id }.start();
        start.boxed().try_flatten_stream().boxed()
    }
}

impl<'a> Subscriber<'a> {
    async fn start(self) -> Result<BoxStream<'a, Push>, Rejection> {
        let engine = self.engine;
        engine.shop.pacer.wait(Pace::Arrivals).await;
        engine.count(OperationType::Subscription, 1, &self.caller, self.request_id).boxed().await?;

        let Followed { states, visibility } = loop {
            let opened = Arc::default();
            let outcome = self.run(Step::Open(Arc::clone(&opened)), &self.caller).boxed().await;
            let followed: Option<Followed> = opened.lock().take();
            match (followed, outcome) {
                (Some(followed), _) => break followed,
                (None, Err(Trouble::Outage)) => self.wait_to_retry().boxed().await,
                (None, Err(Trouble::Failed(push))) => return Ok(stream::iter([push]).boxed()),
                (None, Ok(payload)) => return Ok(stream::iter(payload.map(Ok)).boxed()),
            }
        };
        let audience =
            (visibility == Visibility::Public).then(|| engine.audiences.join(&self.recipe));
        let subscription = Box::new(Subscription { subscriber: self, states, audience });
        let pushes = stream::unfold(subscription, |mut subscription| async move {
            Some((subscription.next_push().await?, subscription))
        });
        Ok(pushes.boxed())
    }

    /// Executes the subscription's document for one step, and returns its result if it has one.
    async fn run(&self, step: Step, caller: &Arc<Caller>) -> Result<Option<Payload>, Trouble> {
        let engine = self.engine;
        let prepared = engine.prepare(self.recipe.request());
        let Operation { validation, request, .. } =
            prepared.map_err(|rejection| Trouble::Failed(Err(rejection)))?;
        let needs_validation = matches!(step, Step::Open(_)) && validation.is_needed();
        let schema = if needs_validation { &engine.schema } else { &engine.fast_schema };
        let request = request.data(step).data(caller.clone()).data(AnswerSize::default());

        let mut responses = schema.execute_stream(request);
        let Some(response) = db::as_crowd_if(!caller.is_admin(), responses.next()).await else {
            if needs_validation {
                validation.note_passed();
            }
            return Ok(None);
        };
        if response.is_ok() {
            return to_push(Ok(response)).map(Some).map_err(|error| Trouble::Failed(Err(error)));
        }
        if met_an_outage(&response) {
            return Err(Trouble::Outage);
        }
        Err(Trouble::Failed(to_push(engine.make_errors_public(response, self.request_id))))
    }

    async fn render(&self, state: &State, caller: &Arc<Caller>) -> Result<Payload, Trouble> {
        self.engine.pushes_rendered.add(1);
        let payload = self.run(Step::Render(state.clone()), caller).await?;
        payload.ok_or_else(|| Trouble::Failed(Err(Rejection::internal())))
    }

    async fn render_for(
        &self,
        audience: &Arc<Audience>,
        state: &State,
    ) -> Result<Payload, Trouble> {
        let render = async {
            if audience.size() < LARGE_AUDIENCE {
                self.engine.shop.gate.wait_for_turn(Lane::Reads).await;
            }
            self.render(state, &Caller::nobody()).await
        };
        let rendering = audience.rendering_of(state);
        rendering.payload.get_or_try_init(|| render.boxed()).await.cloned()
    }

    async fn wait_to_retry(&self) {
        sleep(pause_before_retry()).await;
        self.engine.shop.pacer.wait(Pace::Rereads).await;
    }
}

impl Subscription<'_> {
    /// Waits for the next state, and renders it. The futures are boxed, so that a subscription does
    /// not hold their memory while it waits.
    async fn next_push(&mut self) -> Option<Push> {
        let subscriber = &self.subscriber;
        let mut state = self.states.next().await?;
        let push = loop {
            let rendered = match &self.audience {
                Some(audience) => subscriber.render_for(audience, &state).boxed().await,
                None => subscriber.render(&state, &subscriber.caller).boxed().await,
            };
            match rendered {
                Ok(payload) => break Ok(payload),
                Err(Trouble::Failed(push)) => break push,
                Err(Trouble::Outage) => {}
            }
            subscriber.wait_to_retry().boxed().await;
            if let Some(Some(newer)) = self.states.next().now_or_never() {
                state = newer;
            }
        };
        subscriber.engine.pushes_sent.add(1);
        Some(push)
    }
}

fn met_an_outage(response: &Response) -> bool {
    let mut causes = response.errors.iter().filter_map(|error| error.source::<Error>());
    causes.any(Error::is_unavailable)
}

fn to_push(answer: Answer) -> Push {
    let json = serde_json::value::to_raw_value(&answer?);
    json.map(Payload::from).map_err(|_| Rejection::internal())
}
