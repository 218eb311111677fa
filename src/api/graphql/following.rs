//! How a subscription's resolver hands its stream to the engine.
//!
//! async-graphql would keep a whole execution in memory for as long as a subscription lasts, and
//! render each state again for each subscriber. So the engine keeps only the stream of states, and
//! runs the resolver once for each [`Step`]: first to open that stream, and then to render a state.
//! Every subscription's resolver must therefore pass its stream through [`follow`] or
//! [`follow_in_public`].

use std::{any::Any, option, sync::Arc};

use async_graphql::Context;
use futures_util::{
    Stream, StreamExt, TryFutureExt,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;

use crate::common::error::{Error, Result};

/// One state of what a subscription follows. Only its resolver knows the type.
pub type State = Arc<dyn Any + Send + Sync>;

/// What the engine wants of one run of a subscription's resolver.
#[derive(Clone)]
pub enum Step {
    /// The resolver checks the caller's rights, and leaves its stream here.
    Open(Arc<Mutex<Option<Followed>>>),
    Render(State),
}

pub struct Followed {
    pub states: BoxStream<'static, State>,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    /// Each state is rendered for the subscriber alone.
    Private,
    /// Subscribers whose streams yield the very same state may share its rendering.
    Public,
}

/// The state to render in this run, or nothing if the run only opened the stream.
type ToRender<T> = stream::Iter<option::IntoIter<T>>;

/// Follows the stream that `open` gives. `open` is awaited only when the subscription starts.
pub async fn follow<T, S>(
    ctx: &Context<'_>,
    open: impl Future<Output = Result<S>>,
) -> Result<ToRender<T>>
where
    T: Clone + Send + Sync + 'static,
    S: Stream<Item = T> + Send + 'static,
{
    let open = open.map_ok(|states| states.map(Arc::new));
    let state = take_step(ctx, Visibility::Private, open).await?;
    Ok(stream::iter(state.map(Arc::unwrap_or_clone)))
}

/// Like [`follow`], for states that look the same to all who may see them.
///
/// Each subscriber still has a stream of their own, which decides what they may see. A state is
/// rendered for a caller with no credentials, so no field can put anything private into it.
pub async fn follow_in_public<T, S>(
    ctx: &Context<'_>,
    open: impl Future<Output = Result<S>>,
) -> Result<ToRender<Arc<T>>>
where
    T: Send + Sync + 'static,
    S: Stream<Item = Arc<T>> + Send + 'static,
{
    Ok(stream::iter(take_step(ctx, Visibility::Public, open).await?))
}

async fn take_step<T, S>(
    ctx: &Context<'_>,
    visibility: Visibility,
    open: impl Future<Output = Result<S>>,
) -> Result<Option<Arc<T>>>
where
    T: Send + Sync + 'static,
    S: Stream<Item = Arc<T>> + Send + 'static,
{
    match ctx.data_unchecked::<Step>() {
        Step::Open(opened) => {
            let states = open.await?.map(|state| state as State).fuse().boxed();
            *opened.lock() = Some(Followed { states, visibility });
            Ok(None)
        }
        Step::Render(state) => match state.clone().downcast() {
            Ok(state) => Ok(Some(state)),
            Err(_) => Err(Error::internal("a subscription was given another one's state")),
        },
    }
}
