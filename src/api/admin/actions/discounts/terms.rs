//! The fields for a code's terms, which the forms for one code and for a list share.

use chrono::{DateTime, Utc};

use crate::{
    api::admin::{prelude::*, warnings::Warnings, wording::discount::skus_in_words},
    common::error::{UserError, UserErrors},
    domain::discount::{Reduction, Terms, TermsEdit},
};

/// The fields for what a code gives, on what, and when. `terms` is `None` for a new code.
pub fn fields(request: &AdminRequest, terms: Option<&Terms>) -> [Field; 6] {
    let (percent, amounts) = match terms.map(|terms| &terms.reduction) {
        Some(Reduction::Percent(percent)) => (percent.decimal().to_string(), String::new()),
        Some(Reduction::Amounts(amounts)) => (String::new(), amounts.to_string()),
        None => Default::default(),
    };
    let minimums = terms.map(|terms| terms.minimum_subtotals.to_string()).unwrap_or_default();
    let currency = request.app.currency;
    let zone = request.zone();
    let time = |name, label, at: Option<DateTime<Utc>>| {
        Field::time(name, label).value(at.map(|at| request.field_time(at)).unwrap_or_default())
    };
    [
        Field::text("percent", "Percentage off").value(percent).hint("From 0 to 100.").half(),
        Field::text("amounts", "Amount off")
            .value(amounts)
            .hint(format!(
                "In place of a percentage, such as 5 {currency}. Put commas between currencies."
            ))
            .half(),
        Field::text("minimumSubtotals", "Minimum")
            .value(minimums)
            .hint(format!(
                "Such as 50 {currency}. The code then applies only in the currencies named."
            ))
            .half(),
        Field::text("skus", "Only for")
            .value(terms.and_then(skus_in_words).unwrap_or_default())
            .hint("SKUs with commas between them. If empty, every product.")
            .half(),
        time("startsAt", "Start", terms.and_then(|terms| terms.starts_at))
            .hint(format!("In {zone}. If empty, at once."))
            .half(),
        time("endsAt", "End", terms.and_then(|terms| terms.ends_at))
            .hint(format!("In {zone}. If empty, never."))
            .half(),
    ]
    .map(Field::optional)
}

pub fn cap_fields(terms: Option<&Terms>) -> [Field; 2] {
    let text = |cap: Option<i32>| cap.map(|most| most.to_string()).unwrap_or_default();
    [
        Field::text("maxUses", "Uses in all")
            .value(text(terms.and_then(|terms| terms.max_uses)))
            .hint("Unpaid orders count too. If empty, no cap."),
        Field::text("maxUsesPerCustomer", "Uses per customer")
            .value(text(terms.and_then(|terms| terms.max_uses_per_customer)))
            .hint("With this cap, guests must sign in."),
    ]
    .map(|field| field.optional().half())
}

/// Reads the fields that the admin has changed. The others keep their stored values, which may be
/// newer than those that the form showed.
pub fn read(request: &AdminRequest) -> Result<TermsEdit> {
    let input = &request.input;
    let mut form = ChangedFields { request, errors: UserErrors::default() };
    let time = |name: &str| input.time(name, request.zone());
    let integer = |name: &str| input.integer(name);
    let mut edit = TermsEdit {
        minimum_subtotals: form
            .read("minimumSubtotals", |name| input.prices(name))
            .map(Option::unwrap_or_default),
        skus: form.read("skus", |_| Ok(typed_skus(request))),
        starts_at: form.read("startsAt", time),
        ends_at: form.read("endsAt", time),
        max_uses: form.read("maxUses", integer),
        max_uses_per_customer: form.read("maxUsesPerCustomer", integer),
        ..TermsEdit::default()
    };
    let mut errors = form.errors;
    if input.is_changed("percent") || input.is_changed("amounts") {
        let not_a_number = |_| UserError::invalid("percent", "Enter a number such as 12.5.");
        let percent =
            input.filled("percent").map(|_| input.decimal("percent").map_err(not_a_number));
        edit.percent = errors.check(percent.transpose()).flatten();
        edit.amounts = errors.check(input.prices("amounts"));
    }
    errors.finish().map(|()| edit)
}

struct ChangedFields<'a> {
    request: &'a AdminRequest,
    errors: UserErrors,
}

impl ChangedFields<'_> {
    /// Returns `None` for a field that was left alone, and `Some(None)` for one that was emptied.
    fn read<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, UserError>,
    ) -> Option<Option<T>> {
        let input = &self.request.input;
        if !input.is_changed(name) {
            return None;
        }
        self.errors.check(input.filled(name).map(|_| parse(name)).transpose())
    }
}

fn typed_skus(request: &AdminRequest) -> Vec<String> {
    let skus = request.input.text("skus").split(',').map(str::trim);
    skus.filter(|sku| !sku.is_empty()).map(String::from).collect()
}

/// Warns of the SKUs that have been typed and that no product has.
pub async fn warnings(request: &AdminRequest) -> Result<Warnings> {
    let mut warnings = Warnings::default();
    if !request.input.is_changed("skus") {
        return Ok(warnings);
    }
    let mut unknown = typed_skus(request);
    // Saving refuses a list that is too long to look up, and says so at its field.
    let products = match request.app.catalog.stock_levels(&unknown).await {
        Err(Error::BadRequest(_) | Error::User(_)) => return Ok(warnings),
        products => products?,
    };
    unknown.retain(|sku| products.iter().all(|product| *product.sku != **sku));
    if !unknown.is_empty() {
        warnings.add(format!("No product has exactly this SKU yet: {}.", unknown.join(", ")));
    }
    Ok(warnings)
}

/// Moves each user error from its path in the API, such as `codes.0.amounts.1.amount`, to the
/// form's field.
pub fn at_form_fields(error: Error) -> Error {
    let Error::User(mut user_errors) = error else { return error };
    for path in user_errors.iter_mut().filter_map(|error| error.field.as_mut()) {
        let within_code = path.strip_prefix("codes.0.").unwrap_or(path);
        *path = within_code.split('.').next().unwrap_or_default().to_owned();
    }
    Error::User(user_errors)
}
