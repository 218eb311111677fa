//! Compares each unclosed sale in Redis with its rows in Postgres.

use std::collections::HashSet;

use super::Violation;
use crate::{
    common::error::Result,
    domain::{
        seckill::{AuditSnapshot, RedisSale, Sale, TicketStatus},
        shop::Shop,
    },
};

pub async fn check(shop: &Shop) -> Result<Vec<Violation>> {
    let mut found = Vec::new();
    for sale in shop.seckills.unclosed().await? {
        let snapshot = shop.seckills.audit_snapshot(sale.id).await?;
        let violation =
            |check, detail| Violation { check, subject: format!("seckill {}", sale.id), detail };
        let in_redis = snapshot.in_redis.as_ref().filter(|copy| copy.epoch == sale.epoch);
        let Some(in_redis) = in_redis else {
            let detail = format!("Redis lacks its present epoch, {}", sale.epoch);
            found.push(violation("sale-copy", detail));
            continue;
        };
        for detail in differences_in_state(&sale, in_redis) {
            found.push(violation("sale-copy", detail));
        }
        for detail in differences_in_tickets(&snapshot, in_redis) {
            found.push(violation("ticket", detail));
        }
    }
    Ok(found)
}

fn differences_in_state(sale: &Sale, in_redis: &RedisSale) -> Vec<String> {
    let mut found = Vec::new();
    let version = in_redis.field("version");
    for field in sale.redis_fields() {
        let name = field.name;
        if in_redis.field(&name) != field.value {
            found.push(format!("Redis, at version {version}, has another `{name}` than Postgres"));
        }
    }
    for (position, item) in (0..).zip(&sale.items) {
        let units_in_tickets: i64 = in_redis
            .tickets
            .iter()
            .filter(|ticket| ticket.claim.item == position)
            .filter(|ticket| {
                matches!(ticket.status, TicketStatus::Queued | TicketStatus::Confirmed)
            })
            .map(|ticket| i64::from(ticket.claim.quantity))
            .sum();
        if !in_redis.admitted(position).contains(&units_in_tickets) {
            found.push(format!(
                "Redis's count of admitted units of {} is not the sum of its tickets",
                item.sku
            ));
        }
    }
    found
}

fn differences_in_tickets(snapshot: &AuditSnapshot, in_redis: &RedisSale) -> Vec<String> {
    let mut found = Vec::new();
    // Each claim is crossed off as its ticket is found in Redis.
    let mut unmatched_winners: HashSet<_> = snapshot.winners.iter().collect();
    let mut unmatched_waiters: HashSet<_> = snapshot.waiters.iter().collect();
    for ticket in &in_redis.tickets {
        let has_order = unmatched_winners.remove(&ticket.claim.id);
        let waits_in_postgres =
            ticket.status == TicketStatus::Waitlisted && unmatched_waiters.remove(&ticket.claim.id);
        let fault = match ticket.status {
            TicketStatus::Queued => "is still queued",
            TicketStatus::Confirmed if !has_order => "is confirmed, but has no order",
            TicketStatus::Waitlisted if !waits_in_postgres => {
                "is waitlisted, but Postgres does not know it"
            }
            _ => continue,
        };
        found.push(format!("the ticket of customer {} {fault}", ticket.claim.customer.id));
    }
    for claim in unmatched_waiters {
        found.push(format!("claim {claim} waits in Postgres, but not in Redis"));
    }
    for order in unmatched_winners {
        found.push(format!("order {order} won, but has no ticket in Redis"));
    }
    found
}
