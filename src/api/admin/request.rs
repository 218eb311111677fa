//! One request of a signed-in admin, with everything that handlers and templates ask of it.

use std::sync::Arc;

use askama::Template;
use axum::{
    http::Uri,
    response::{IntoResponse, Redirect, Response},
};
use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use super::{
    cookies::{self, Notice},
    failure::{self, Reply},
    input::Input,
    links::link,
};
use crate::{
    api::{scopes, state::AppState},
    common::{
        error::{Error, Result, Server},
        ids::CustomerId,
    },
    domain::{
        account::{AdminSession, Customer, Manager, Profile, Search},
        audit_log::{Actor, SentForm},
        discount::{CodeList, DiscountCode},
        event::KeptEvent,
        order::{Access, Order},
    },
    infra::{
        db::page::PageRequest,
        stats::{History, Metric, Range},
    },
    ops::health::{self, HealthCheck},
};

const PAGE_SIZE: i32 = 25;

pub struct AdminRequest {
    pub app: Arc<AppState>,
    pub session: AdminSession,
    /// Whether each server answered when this request arrived. Every page shows that.
    pub checks: [HealthCheck; 3],
    pub input: Input,
    pub is_post: bool,
    /// The banner that the previous request left for this page.
    pub notice: Option<Notice>,
    /// This form submission. It records whether the action wrote to the audit log, which is how
    /// `report` knows whether anything changed.
    pub form: Arc<SentForm>,
    pub now: DateTime<Utc>,
    /// The route's `{id}`. It is the nil UUID, which names nothing, if it is absent or malformed.
    pub(super) path_id: Uuid,
    pub(super) uri: Uri,
}

/// These methods read what the request asks for.
impl AdminRequest {
    /// The route's `{id}`, as an id of the type that the caller expects.
    pub fn id<Id: From<Uuid>>(&self) -> Id {
        self.path_id.into()
    }

    /// The customer whom the route's `{id}` names.
    pub async fn profile(&self) -> Result<Profile> {
        let id = self.customer_named(self.id());
        let profile = Profile::find(&mut *self.app.db.conn().await?, id).await?;
        profile.ok_or(Error::NotFound("There is no such customer. They may have been erased."))
    }

    /// The order that the route's `{id}` names.
    pub async fn order(&self) -> Result<Order> {
        let order = self.app.orders.get(&self.order_access(), self.id()).await?;
        order.ok_or(Error::NotFound("There is no such order."))
    }

    /// The event that the route's `{id}` names.
    pub async fn event(&self) -> Result<KeptEvent> {
        let event = self.app.events.find(self.id()).await?;
        event.ok_or(Error::NotFound("There is no such event. It may be too old to be kept."))
    }

    /// The discount code that the parameter `code` names.
    pub async fn discount_code(&self) -> Result<DiscountCode> {
        let code = self.app.discounts.find(self.input.text("code")).await?;
        code.ok_or(Error::NotFound("There is no such discount code."))
    }

    /// The list of discount codes that the parameter `name` names.
    pub async fn discount_list(&self) -> Result<CodeList> {
        let list = self.app.discounts.find_list(self.input.text("name")).await?;
        list.ok_or(Error::NotFound("There is no such list of codes."))
    }

    /// The servers that failed their health check.
    pub fn down(&self) -> Vec<Server> {
        health::down(&self.checks)
    }

    /// The stretch of time that the page's charts and figures cover.
    pub fn range(&self) -> Range {
        let chosen = Range::ALL.into_iter().find(|range| range.name == self.input.text("range"));
        chosen.unwrap_or(Range::QUARTER_HOUR)
    }

    pub async fn history(&self, metrics: &[Metric]) -> Result<History> {
        self.app.stats.history(self.range(), metrics).await
    }

    /// Which page of a list to show. Each list keeps its cursor in a query parameter of its own.
    pub fn page<Key: Serialize + DeserializeOwned>(
        &self,
        cursor_parameter: &str,
    ) -> Result<PageRequest<Key>> {
        PageRequest::new(Some(PAGE_SIZE), self.input.filled(cursor_parameter))
    }
}

/// These methods say what this login may see and do.
impl AdminRequest {
    /// Whether to offer a link or a button that leads to this route.
    pub fn may(&self, route: &str) -> bool {
        scopes::check(self.session.scopes, route).is_ok()
    }

    pub fn sees_personal_data(&self) -> bool {
        self.session.scopes.see_personal_data()
    }

    /// The id by which this login knows a customer: a stand-in, unless it may see personal data.
    /// Pages must show no other.
    pub fn shown_id(&self, id: &CustomerId) -> CustomerId {
        if self.sees_personal_data() { *id } else { self.app.accounts.stand_ins.of(*id) }
    }

    /// The reverse of [`Self::shown_id`], for an id that this login has sent.
    pub fn customer_named(&self, shown_id: CustomerId) -> CustomerId {
        if self.sees_personal_data() {
            shown_id
        } else {
            self.app.accounts.stand_ins.customer_behind(shown_id)
        }
    }

    /// What to call a customer. A login that may see no personal data gets the end of their stand-in.
    pub fn name_of(&self, customer: &Customer) -> String {
        if customer.is_erased() {
            "Erased customer".into()
        } else if self.sees_personal_data() {
            customer.label()
        } else {
            let stand_in = self.shown_id(&customer.id);
            format!("Customer {}", hex::encode(&stand_in.0.as_bytes()[13..]))
        }
    }

    /// The text of the search box, if any. Only a login that may see emails may search for one.
    pub fn search_text(&self) -> Result<Option<&str>> {
        let text = self.input.filled("q");
        if text.is_some_and(|text| text.contains('@')) {
            self.session.scopes.require_personal_data()?;
        }
        Ok(text)
    }

    /// The search for the customers whom `text` names, as far as this login may know them.
    pub fn customer_search<'a>(&self, text: &'a str) -> Search<'a> {
        self.app.accounts.customer_search(text, self.sees_personal_data())
    }
}

/// These methods build links.
impl AdminRequest {
    pub fn url(&self) -> String {
        self.uri.to_string()
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    /// Whether this page belongs to the navigation section at `section_path`. The overview's path,
    /// `/admin`, is a prefix of every path, so it must match exactly.
    pub fn is_in_section(&self, section_path: &str) -> bool {
        let path = self.path();
        path == section_path || (section_path != "/admin" && path.starts_with(section_path))
    }

    /// This page's URL with one query parameter changed, or left out if `value` is empty.
    pub fn url_with(&self, name: &str, value: &str) -> String {
        let query = self.uri.query().unwrap_or_default();
        let present: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
        let parameters: Vec<_> = present
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .filter(|(other_name, _)| *other_name != name)
            .chain([(name, value)])
            .filter(|(_, value)| !value.is_empty())
            .collect();
        link(self.path(), &parameters)
    }
}

/// These methods serve a handler that acts and responds.
impl AdminRequest {
    /// Renders a page. Its notice is shown once, so the response clears that cookie.
    pub fn show(&self, page: impl Template) -> Reply {
        let cleared_notice = self.notice.as_ref().map(|_| cookies::clear(cookies::NOTICE));
        Ok((cleared_notice, failure::render(&page)?).into_response())
    }

    /// Redirects to `page`, which shows the notice to this session and to no other.
    pub fn redirect_with(&self, notice: Notice, page: &str) -> Response {
        let cookie = notice.leave_for(&self.session.token, &self.app.config);
        (cookie, Redirect::to(page)).into_response()
    }

    /// This admin as the audit log records them.
    pub fn actor(&self) -> Actor {
        self.session.actor().sending(self.form.clone())
    }

    /// This admin with their scopes, which limit what they can grant to a login or a key.
    pub fn manager(&self) -> Manager {
        Manager { actor: self.actor(), scopes: self.session.scopes }
    }

    pub fn order_access(&self) -> Access {
        Access::Admin(self.actor())
    }

    /// The page that the pressed button was on, or else the overview.
    pub fn back(&self) -> &str {
        self.back_or("/admin")
    }

    pub fn back_or<'a>(&'a self, fallback: &'a str) -> &'a str {
        self.input.dashboard_path("back").unwrap_or(fallback)
    }
}
