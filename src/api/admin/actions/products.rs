//! Creating and editing products. A SKU may hold any character, so it travels in the query string.

use axum::response::Response;

use super::product_details;
use crate::{
    api::admin::{links::product_link, prelude::*, warnings::Warnings},
    common::error::{UserError, UserErrors},
    domain::catalog::{ProductEdit, ProductRow},
};

pub(super) const PRODUCTS_PAGE: &str = "/admin/products";

/// Finds the product that the `sku` parameter names.
pub(super) async fn find_product(request: &AdminRequest) -> Result<ProductRow> {
    let product = request.app.catalog.stock_level(request.input.text("sku")).await?;
    product.ok_or(Error::NotFound("No product has this SKU."))
}

fn price_field(request: &AdminRequest) -> Field {
    Field::text("price", "Price").hint(format!("In {}.", request.app.currency)).half()
}

fn active_field() -> Field {
    Field::select("active", "State", [(true, "On sale"), (false, "Switched off")]).value(true)
}

fn sale_only_field() -> Field {
    let choices = [(false, "In carts and seckills"), (true, "In seckills only")];
    Field::select("saleOnly", "Sold", choices).value(false)
}

pub async fn create(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "New product", "Create product", PRODUCTS_PAGE)
        .field(Field::text("name", "Name"))
        .field(Field::text("sku", "SKU").half())
        .field(price_field(&request))
        .field(Field::text("initialStock", "Stock").value(0).half())
        .field(active_field().half())
        .field(sale_only_field());
    let dialog = product_details::add_fields(dialog, &request, None);
    let act = async {
        let mut errors = UserErrors::default();
        let initial_stock = errors.check(request.input.integer("initialStock"));
        let new = ProductEdit { initial_stock, ..read_form(&request, errors)? };
        save(&request, "Created", |stored| match stored {
            Some(_) => Err(UserError::invalid("sku", "A product already has this SKU.").into()),
            None => Ok(new),
        })
        .await
    };
    dialog.answer(act).await
}

pub async fn edit(request: AdminRequest) -> Reply {
    let product = find_product(&request).await?;
    let price = request.app.currency.decimal(product.price);
    let dialog = Dialog::new(&request, format!("Edit {}", product.sku), "Save", PRODUCTS_PAGE)
        .about("Saving leaves the stock alone, and existing orders keep their prices.")
        .warn(warnings(&request, &product).await?)
        .warn_of_overwrites()
        .field(Field::text("name", "Name").value(&product.name))
        .field(price_field(&request).value(price))
        .field(active_field().value(product.active).half())
        .field(sale_only_field().value(product.sale_only));
    let dialog = product_details::add_fields(dialog, &request, Some(&product));
    let act = async {
        let is_changed = |name| request.input.is_changed(name);
        let typed = read_form(&request, UserErrors::default())?;
        // A field that the admin left alone keeps its stored value, which may be newer.
        let edit = |stored: Option<&ProductRow>| {
            let stored = stored.ok_or(Error::NotFound("This product has been deleted."))?;
            let price = request.app.currency.decimal(stored.price);
            Ok(ProductEdit {
                name: if is_changed("name") { typed.name } else { stored.name.clone() },
                price: if is_changed("price") { typed.price } else { price },
                active: typed.active.filter(|_| is_changed("active")),
                sale_only: typed.sale_only.filter(|_| is_changed("saleOnly")),
                ..typed
            })
        };
        save(&request, "Saved", edit).await
    };
    dialog.answer(act).await
}

async fn warnings(request: &AdminRequest, product: &ProductRow) -> Result<Warnings> {
    let input = &request.input;
    let mut warnings = Warnings::default();
    let is_switching_off = input.is_changed("active") && input.text("active") == "false";
    if is_switching_off {
        let sales = request.app.seckills.unclosed().await?;
        let is_in_a_sale = sales
            .iter()
            .filter(|sale| !sale.has_ended(request.now))
            .any(|sale| sale.items.iter().any(|item| item.sku == product.sku));
        if is_in_a_sale {
            warnings.add(
                "This product is in a seckill, which goes on selling it until you pause or end that.",
            );
        }
    }
    let is_resuming_tracking =
        input.is_changed("tracksStock") && input.text("tracksStock") == "true";
    if is_resuming_tracking && !product.tracks_stock {
        let units = product.unreserved().of("unit");
        warnings.add(format!("It will have {units} to sell. Count its stock after saving."));
    }
    Ok(warnings)
}

/// Reads the fields that the create and edit forms share. Fails if any of them is invalid, or if
/// the caller has already collected `errors`.
fn read_form(request: &AdminRequest, mut errors: UserErrors) -> Result<ProductEdit> {
    let input = &request.input;
    let edit = ProductEdit {
        sku: input.text("sku").into(),
        name: input.text("name").into(),
        price: errors.check(input.decimal("price")).unwrap_or_default(),
        active: errors.check(input.choice("active")).flatten(),
        sale_only: errors.check(input.choice("saleOnly")).flatten(),
        ..product_details::read(request, &mut errors)
    };
    errors.finish().map(|()| edit)
}

/// Calls `edit` with the stored product (`None` for a new SKU), and saves the result. The banner's
/// text begins with `verb`.
async fn save(
    request: &AdminRequest,
    verb: &str,
    edit: impl FnOnce(Option<&ProductRow>) -> Result<ProductEdit>,
) -> Result<Response> {
    let saved =
        request.app.catalog.upsert_one(&request.actor(), request.input.text("sku"), edit).await;
    // A fault within a list, as at `products.0.prices.1.amount`, belongs beside the list's field.
    let form_field = |path: &str| path.split('.').nth(2).unwrap_or(path).to_owned();
    let saved = saved.map_err(|error| error.map_fields(form_field))?;
    let sku = &saved.sku;
    let report = ActionReport::done(format!("{verb} {sku}: {}.", describe(request, &saved)))
        .if_unchanged(format!("{sku} is as you saved it"));
    request.report(report, &product_link(sku)).await
}

/// Says for how much, and to whom, the product is now sold.
fn describe(request: &AdminRequest, product: &ProductRow) -> String {
    let price = product.price.of(request.app.currency);
    let mut parts = vec![format!("{} at {price}", product.name)];
    let other_prices = product.other_prices.0.to_string();
    if !other_prices.is_empty() {
        parts.push(other_prices);
    }
    if !product.active {
        parts.push("switched off".into());
    } else if product.sale_only {
        parts.push("in seckills only".into());
    }
    if let Some(until) = product.visible_from.filter(|until| *until > request.now) {
        parts.push(format!("hidden until {}", request.time(&until)));
    }
    if let Some(limit) = product.max_per_customer {
        parts.push(format!("limited to {limit} per customer"));
    }
    parts.join(", ")
}
