//! Renders a public state once for all subscribers who ask for it in the same way. async-graphql
//! would render it for each. Test: `a_push_is_rendered_once_for_all_who_sent_the_same_document`.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use super::recipe::Recipe;
use crate::api::graphql::following::State;

/// One result of an operation, as the JSON that is sent.
pub type Payload = Arc<RawValue>;

#[derive(Clone, Default)]
pub struct Audiences(Arc<Mutex<HashMap<Recipe, Weak<Audience>>>>);

/// The subscribers who have one recipe. Each of them holds an `Arc` of it.
pub struct Audience {
    recipe: Recipe,
    all: Audiences,
    latest: Mutex<Option<Arc<Rendering>>>,
}

/// A state, and its payload once one of the audience has rendered it.
pub struct Rendering {
    state: State,
    pub payload: OnceCell<Payload>,
}

impl Audiences {
    pub fn join(&self, recipe: &Recipe) -> Arc<Audience> {
        let mut by_recipe = self.0.lock();
        by_recipe.get(recipe).and_then(Weak::upgrade).unwrap_or_else(|| {
            let audience =
                Audience { recipe: recipe.clone(), all: self.clone(), latest: Mutex::default() };
            let audience = Arc::new(audience);
            by_recipe.insert(recipe.clone(), Arc::downgrade(&audience));
            audience
        })
    }
}

impl Audience {
    pub fn size(self: &Arc<Self>) -> usize {
        Arc::strong_count(self)
    }

    /// States are compared by identity. So a subscriber can only ever get the payload of a state
    /// that their own stream has yielded, and never one that is hidden from them.
    pub fn rendering_of(&self, state: &State) -> Arc<Rendering> {
        let mut latest = self.latest.lock();
        latest.take_if(|rendering| !Arc::ptr_eq(&rendering.state, state));
        let unrendered = || Arc::new(Rendering { state: state.clone(), payload: OnceCell::new() });
        latest.get_or_insert_with(unrendered).clone()
    }
}

impl Drop for Audience {
    fn drop(&mut self) {
        let mut by_recipe = self.all.0.lock();
        // A new audience may have taken this one's place already.
        if by_recipe.get(&self.recipe).is_some_and(|audience| audience.strong_count() == 0) {
            by_recipe.remove(&self.recipe);
        }
    }
}
