//! Gathers the audit entries of a batch, so that those of one admin and action share a statement.

use crate::{
    common::error::Result,
    domain::{
        audit_log::{Action, Actor, NewAuditEntry},
        order::{Order, TimelineDetail},
    },
    infra::db::Tx,
};

#[derive(Default)]
pub struct AuditEntries {
    groups: Vec<Group>,
}

struct Group {
    actor: Actor,
    action: Action,
    entries: Vec<NewAuditEntry<Option<TimelineDetail>>>,
}

impl AuditEntries {
    /// Adds an entry. `order` is `None` for a payment that matched no order.
    pub fn add(
        &mut self,
        actor: &Actor,
        action: Action,
        order: Option<&Order>,
        detail: Option<TimelineDetail>,
    ) {
        let subject = order.map(|order| order.number.to_string()).unwrap_or_default();
        // Groups are written in order. To keep one order's entries in sequence, this entry may not
        // join a group before the last group that has an entry about the same order.
        let first_allowed =
            self.groups.iter().rposition(|group| group.is_about(&subject)).unwrap_or(0);
        let mut allowed = self.groups.iter_mut().skip(first_allowed);
        match allowed.find(|group| group.takes(actor, action)) {
            Some(group) => group.entries.push(NewAuditEntry { subject, detail }),
            None => self.groups.push(Group {
                actor: actor.clone(),
                action,
                entries: vec![NewAuditEntry { subject, detail }],
            }),
        }
    }

    pub async fn write(self, tx: &mut Tx) -> Result<()> {
        for Group { actor, action, entries } in self.groups {
            actor.log_each_with_commit(tx, action, entries).await?;
        }
        Ok(())
    }
}

impl Group {
    fn is_about(&self, subject: &str) -> bool {
        self.entries.iter().any(|entry| entry.subject == subject)
    }

    fn takes(&self, actor: &Actor, action: Action) -> bool {
        self.action == action && self.actor.via == actor.via && self.actor.name == actor.name
    }
}
