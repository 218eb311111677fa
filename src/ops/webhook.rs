//! Compares the shop's webhook, as Postgres has it, with the settings of the running instances.

use super::instances::{self, Instance, Role};
use crate::{
    common::error::{Result, UserErrorCode},
    domain::{audit_log::Actor, event::Webhook},
    infra::db::Db,
};

/// What to tell an operator if the shop has a webhook and [`is_served`] is false.
pub const UNSERVED: &str = "Events wait for the shop's webhook, since no instance with workers has \
    RUSHCART_EVENT_WEBHOOK_URL. Set it, or remove the webhook.";

/// Whether any running instance posts events to the webhook.
pub fn is_served(instances: &[Instance]) -> bool {
    running_with_url(instances).any(|instance| instance.report.role != Role::Api)
}

/// Removes the webhook. This is refused while an instance has the URL, since its operator would
/// expect events to be posted, and its next start would bring the webhook back.
pub async fn remove(db: &Db, actor: &Actor) -> Result<()> {
    let instances = instances::list(db).await?;
    if let Some(Instance { name, .. }) = running_with_url(&instances).next() {
        let message = format!(
            "Instance {name} still has RUSHCART_EVENT_WEBHOOK_URL. Restart it without that first."
        );
        return Err(UserErrorCode::InvalidState.because(message).into());
    }
    Webhook::remove(db, actor).await
}

fn running_with_url(instances: &[Instance]) -> impl Iterator<Item = &Instance> {
    instances.iter().filter(|instance| !instance.is_silent() && instance.report.has_webhook_url)
}
