//! The event log, and what load balancers, monitors and developers ask for.

use super::Caller::{Admin, Guest};
use super::Case;
use super::orders::an_order;

const EVENTS: &str = "nodes { id type timestamp body } pageInfo { hasNextPage endCursor }";

pub fn cases() -> Vec<Case> {
    vec![
        Case::new().query(Guest, "serverTime", ""),
        Case::new().query(Admin, "events(first: 100)", EVENTS).gives("order.paid"),
        Case::new()
            .query(Admin, r#"events(first: 100, types: ["order.cancelled"])"#, EVENTS)
            .gives("nodes")
            .named("rare-type"),
        an_event().mutation(Admin, "eventResend(id: $eventId)", "event { id }").gives("$eventId"),
        Case::new().fetch(Guest, "/healthz").gives("ok"),
        Case::new().fetch(Guest, "/readyz").gives("postgres"),
        Case::new().fetch(Admin, "/metrics").gives("rushcart_"),
        Case::new().fetch(Guest, "/graphiql").gives("GraphiQL"),
        Case::new().with("file", "admin/frame.css").fetch(Guest, "/static/$file").gives("color"),
    ]
}

pub fn an_event() -> Case {
    an_order().sql(r#"SELECT id::text AS "eventId" FROM events WHERE order_id = '$orderId'"#)
}
