//! What a visit does on the dashboard.

use std::rc::Rc;

use reqwest::Method;

use super::{Answer, Visit, body_of};
use crate::support::*;
use crate::table::Deed;

/// Of an export, only so many bytes are kept to be checked.
const START_OF_FILE: usize = 64 * 1024;

/// A session on the dashboard.
pub struct Staff {
    dashboard: Dashboard,
    form_token: String,
}

impl Staff {
    pub async fn of(dashboard: Dashboard) -> Self {
        let form = dashboard.open("/admin/staff/own-password").await;
        Self { form_token: form.attribute("[name=token]", "value"), dashboard }
    }
}

impl Visit<'_> {
    pub(super) async fn on_dashboard(&mut self, path: &str, deed: &Deed) -> Answer {
        let staff = self.own_staff.clone().unwrap_or_else(|| self.stage.staff.clone());
        let Staff { dashboard, form_token } = &*staff;
        let path = self.fill_in(path);
        let fields = match deed {
            Deed::FillIn(fields)
            | Deed::Press(fields)
            | Deed::Download(fields)
            | Deed::Confirm { fields, .. } => *fields,
            _ => &[],
        };
        let values = Vec::from_iter(fields.iter().map(|(_, value)| self.fill_in(value)));
        let fields =
            Vec::from_iter(fields.iter().zip(&values).map(|((name, _), value)| (*name, &**value)));
        let with_token = [&fields[..], &[("token", form_token)]].concat();
        let post = || dashboard.0.request(Method::POST, &path);

        let page = match deed {
            Deed::Open => return body_of(dashboard.0.get(&path).await).await,
            Deed::Download(_) => return start_of_file(post().form(&with_token)).await,
            Deed::FillIn(_) => done(dashboard.fill_in(&path, &fields).await)?,
            Deed::Press(_) => done(dashboard.post(&path, &with_token).await)?,
            Deed::Confirm { form, .. } => {
                done(dashboard.submit(self.last_page.as_ref().unwrap(), form, &fields).await)?
            }
            Deed::Upload { file } => dashboard.upload(&path, self.fill_in(file)).await,
            Deed::SignIn => self.sign_in().await,
        };
        Ok(self.last_page.insert(Rc::new(page)).body.clone())
    }

    async fn sign_in(&mut self) -> Page {
        let browser = self.stage.shop.app.browser().at_address(&self.address().to_string());
        let dashboard = Dashboard(browser);
        let page = dashboard.sign_in_as(&self.value("email"), &self.value("unique")).await;
        self.own_staff = Some(Rc::new(Staff::of(dashboard).await));
        page
    }
}

/// A form has done its work unless it came back, or the page says that it failed or changed nothing.
fn done(page: Page) -> Result<Page, String> {
    let complaints =
        page.texts("form.dialog .warnings, .error, .problems, #notice.bad, #notice.plain");
    if page.status == 200 && complaints.is_empty() {
        return Ok(page);
    }
    Err(format!("{} at {}: {complaints:?}", page.status, page.path))
}

async fn start_of_file(request: reqwest::RequestBuilder) -> Answer {
    let mut response = request.send().await.unwrap();
    if !response.headers().contains_key("content-disposition") {
        return Err(format!("{} without a file", response.status()));
    }
    let mut start = Vec::new();
    while let Some(chunk) = response.chunk().await.unwrap() {
        if start.len() < START_OF_FILE {
            start.extend_from_slice(&chunk);
        }
    }
    Ok(String::from_utf8_lossy(&start).into())
}
