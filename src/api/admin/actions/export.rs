//! Exporting orders and payments. The form opens with the filter of the list that linked to it.

use axum::{
    body::Body,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};

use crate::{
    api::admin::{
        order_filter::{OrderTime, PaymentList, STATUSES},
        prelude::*,
    },
    common::export_file::{ExportFile, Format},
    domain::order::OrderFile,
};

pub async fn download(request: AdminRequest) -> Reply {
    match request.input.choice("list")? {
        Some(list) => payments(&request, list).await,
        None => orders(&request).await,
    }
}

async fn payments(request: &AdminRequest, list: PaymentList) -> Reply {
    let back = request.with_order_filter(list.path());
    let dialog = Dialog::new(request, "Export", "Download", &back)
        .about("The payments of this list, from all of its pages. The file's times are in UTC.")
        .download()
        .field(format_field());
    let act = async {
        let filter = request.payment_filter(list).await?;
        let file = request
            .app
            .orders
            .export_payments(&request.actor(), filter, chosen_format(request)?)
            .await?;
        Ok(attachment(&list.to_string(), file))
    };
    dialog.answer(act).await
}

async fn orders(request: &AdminRequest) -> Reply {
    let files =
        [("orders", "Orders"), ("lines", "Order lines"), ("payments", "Payments and refunds")];
    let statuses = STATUSES.map(|status| (status.to_string(), status.words()));
    let statuses = [(String::new(), "Any".to_owned())].into_iter().chain(statuses);
    let is_of_one_sale = request.input.filled("seckill").is_some();
    let of_sale = if is_of_one_sale { "Only this sale's orders. " } else { "" };
    let has_code = request.input.filled("code").is_some();
    let with_code = if has_code { "Only the orders with this code. " } else { "" };
    let times = [(OrderTime::Placed, "Placed"), (OrderTime::Paid, "Paid")];
    let back = request.with_order_filter("/admin/orders/all");
    let dialog = Dialog::new(request, "Export", "Download", &back)
        .about(format!("{of_sale}{with_code}The file's times are in UTC."))
        .download()
        .field(
            Field::select("rows", "File", files)
                .hint("Payments and refunds go by when the money moved."),
        )
        .field(Field::text("q", "Search").optional())
        .field(Field::select("status", "Order status", statuses).half())
        .field(Field::select("by", "Orders that were", times).half())
        .field(
            Field::time("from", "From").hint(format!("In {}.", request.zone())).optional().half(),
        )
        .field(Field::time("before", "Before").optional().half())
        .field(format_field())
        .field(Field::hidden("seckill", ""));
    let act = async {
        let orders = &request.app.orders;
        let actor = request.actor();
        let format = chosen_format(request)?;
        let (name, kind) = match request.input.text("rows") {
            "payments" => {
                let filter = request.order_filter_without_period().await?;
                let file = orders.export_money(&actor, filter, request.period()?, format).await?;
                return Ok(attachment("payments", file));
            }
            "lines" => ("order-lines", OrderFile::Lines),
            _ => ("orders", OrderFile::Orders),
        };
        let file = orders.export(&actor, kind, request.order_filter().await?, format).await?;
        Ok(attachment(name, file))
    };
    dialog.answer(act).await
}

pub async fn to_ship(request: AdminRequest) -> Reply {
    let back = request.with_order_filter("/admin/orders/to-ship");
    let dialog = Dialog::new(&request, "Export the list to ship", "Download", &back)
        .about(
            "Each line that is due, from all pages of this list, with its address and attributes.",
        )
        .download()
        .field(format_field());
    let act = async {
        let filter = request.to_ship_filter().await?;
        let format = chosen_format(&request)?;
        let file =
            request.app.orders.export(&request.actor(), OrderFile::ToShip, filter, format).await?;
        Ok(attachment("to-ship", file))
    };
    dialog.answer(act).await
}

pub(super) fn format_field() -> Field {
    let formats = [(Format::Csv, "CSV"), (Format::Xlsx, "Excel workbook (.xlsx)")];
    Field::select("format", "Format", formats)
        .hint("In a spreadsheet, only the workbook keeps leading zeros and long references.")
}

pub(super) fn chosen_format(request: &AdminRequest) -> Result<Format> {
    Ok(request.input.choice("format")?.unwrap_or_default())
}

pub(super) fn attachment(name: &str, file: ExportFile) -> Response {
    let headers = [
        (CONTENT_TYPE, file.format.media_type().to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.{}\"", file.format)),
    ];
    // An error in the stream aborts the connection, so a truncated file cannot look complete.
    (headers, Body::from_stream(file.chunks)).into_response()
}
