//! Creating a code, changing its terms, and switching it off or on.

use axum::response::Response;

use super::{DISCOUNTS_PAGE, terms};
use crate::{
    api::admin::{links::discount_code_link, prelude::*, wording::discount::reduction_in_words},
    domain::{
        audit_log::Action,
        discount::{CodeEdit, DiscountCode, Existing, TermsEdit},
    },
};

pub async fn create(request: AdminRequest) -> Reply {
    let hint = "What shoppers type. Case does not matter, and it cannot be changed later.";
    let dialog = Dialog::new(&request, "New discount code", "Create code", DISCOUNTS_PAGE)
        .warn(terms::warnings(&request).await?)
        .field(Field::text("code", "Code").hint(hint))
        .fields(terms::fields(&request, None))
        .fields(terms::cap_fields(None));
    let act = async {
        let code = save(&request, terms::read(&request)?, Existing::Refuse).await?;
        report_saved(&request, "Created", &code).await
    };
    dialog.answer(act).await
}

pub async fn edit(request: AdminRequest) -> Reply {
    let shown = request.discount_code().await?;
    let page = discount_code_link(&shown.code);
    let dialog = Dialog::new(&request, format!("Edit {}", shown.code), "Save", &page)
        .about("Carts that have the code follow at once. Existing orders keep their discounts.")
        .warn(terms::warnings(&request).await?)
        .warn_of_overwrites()
        .fields(terms::fields(&request, Some(&*shown.terms)))
        .fields(terms::cap_fields(Some(&*shown.terms)));
    let act = async {
        let code = save(&request, terms::read(&request)?, Existing::Change).await?;
        report_saved(&request, "Saved", &code).await
    };
    dialog.answer(act).await
}

pub async fn switch(request: AdminRequest) -> Reply {
    let DiscountCode { code, .. } = request.discount_code().await?;
    let page = discount_code_link(&code);
    let back = request.back_or(&page);
    let active = request.input.choice("active")?.unwrap_or(false);
    let dialog = if active {
        Dialog::new(&request, format!("Switch {code} on"), "Switch on", back)
            .about("Shoppers can use it again, within its times and caps.")
    } else {
        Dialog::new(&request, format!("Switch {code} off"), "Switch off", back).about(
            "Nobody can check out with it until you switch it on again. Orders that have it keep \
             their discount, and can still be paid.",
        )
    };
    let act = async {
        let edit = TermsEdit { active: Some(active), ..TermsEdit::default() };
        save(&request, edit, Existing::Change).await?;
        let state = if active { "on" } else { "off" };
        let report = ActionReport::done(format!("Switched {code} {state}."))
            .if_unchanged(format!("{code} was switched {state} already"))
            .if_unchanged_say_who_did(&code, &[Action::DiscountCodeSaved]);
        request.report(report, back).await
    };
    dialog.answer(act).await
}

/// Saves the code that the request names.
async fn save(
    request: &AdminRequest,
    terms: TermsEdit,
    existing: Existing,
) -> Result<DiscountCode> {
    let edit = CodeEdit { code: request.input.text("code").into(), terms };
    let saved = request.app.discounts.save(&request.actor(), vec![edit], existing).await;
    saved.map_err(terms::at_form_fields)?.pop().ok_or_else(|| Error::internal("no code was saved"))
}

async fn report_saved(
    request: &AdminRequest,
    verb: &str,
    saved: &DiscountCode,
) -> Result<Response> {
    let DiscountCode { code, terms, .. } = saved;
    let caveat = if terms.has_ended(request.now) {
        Some("Its end has passed.")
    } else {
        saved.is_used_up().then_some("It is used up.")
    };
    let report = ActionReport::done(format!("{verb} {code}: {}.", reduction_in_words(terms)))
        .with_caveat(caveat)
        .if_unchanged(format!("{code} is as you saved it"));
    request.report(report, &discount_code_link(code)).await
}
