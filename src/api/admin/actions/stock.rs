//! Adjusting a product's stock, and setting it from a count.

use super::products::{PRODUCTS_PAGE, find_product};
use crate::{
    api::admin::{links::product_link, prelude::*},
    common::{error::UserError, time::Timestamp},
    domain::catalog::{CountResult, CountedStock, ProductRow},
    infra::db,
};

pub async fn adjust(request: AdminRequest) -> Reply {
    let product = find_product(&request).await?;
    let sku = &product.sku;
    let dialog =
        Dialog::new(&request, format!("Adjust the stock of {sku}"), "Adjust stock", PRODUCTS_PAGE)
            .about(format!("It has {}.", describe_stock(&product)))
            .field(
                Field::text("delta", "Change")
                    .hint("50 for units that arrived, -2 for units that were lost."),
            );
    let act = async {
        let delta = request.input.integer("delta")?;
        let product = request.app.catalog.adjust_stock(&request.actor(), sku, delta, None).await?;
        let done =
            format!("Changed the stock of {sku} by {delta:+}, to {}.", describe_stock(&product));
        request.report(ActionReport::done(done), &product_link(sku)).await
    };
    dialog.answer(act).await
}

pub async fn count(request: AdminRequest) -> Reply {
    let product = find_product(&request).await?;
    let sku = &product.sku;
    // The count is dated to when the form opens. Use Postgres's clock, because that time is
    // compared with the times of payments.
    let now = db::now(&*request.app.db.conn().await?).await?;
    let dialog =
        Dialog::new(&request, format!("Count the stock of {sku}"), "Set stock", PRODUCTS_PAGE)
            .about(format!(
                "It has {}. What is paid for while this form is open is taken off your count.",
                describe_stock(&product)
            ))
            .field(
                Field::text("quantity", "Units counted")
                    .hint("Leave out those that are paid for and not yet shipped."),
            )
            .field(Field::hidden("asOf", now.to_rfc3339()));
    let act = async {
        if !product.tracks_stock {
            let message = "This product does not track its stock, so it cannot be counted.";
            return Err(UserError::invalid("quantity", message).into());
        }
        let quantity = request.input.integer("quantity")?;
        let counts = vec![CountedStock { sku: sku.to_string(), quantity }];
        let as_of = request.input.choice("asOf")?.map(|Timestamp(as_of)| as_of);
        let result = request.app.catalog.apply_counts(&request.actor(), counts, as_of).await?.pop();
        let Some(CountResult { product: Some(product), is_applied: true, .. }) = result else {
            let message = "A later count has come in since this form was opened. \
                           Nothing was changed. Open the form again.";
            return Err(UserError::invalid("asOf", message).into());
        };
        let report = ActionReport::done(format!("{sku} now has {}.", describe_stock(&product)))
            .with_caveat((product.shortfall > 0).then_some("More was promised than there is."))
            .if_unchanged(format!("The count agrees that {sku} has {}", describe_stock(&product)));
        request.report(report, &product_link(sku)).await
    };
    dialog.answer(act).await
}

fn describe_stock(product: &ProductRow) -> String {
    let on_hand = product.on_hand.grouped();
    let reserved = product.reserved.grouped();
    match product.shortfall {
        0 => format!("{on_hand} on hand, of which {reserved} reserved"),
        short => format!("{reserved} reserved, and a shortfall of {}", short.grouped()),
    }
}
