//! Uploading a list of single-use codes, and switching one off or on.
//!
//! An upload has two steps. The file is checked and stored with the admin's session. The second
//! form then says which codes it has, and asks for their terms.

use axum::response::{IntoResponse, Redirect};
use uuid::Uuid;

use super::{DISCOUNTS_PAGE, terms};
use crate::{
    api::admin::{
        input::MAX_UPLOAD_MIB,
        links::{discount_list_link, link},
        prelude::*,
    },
    domain::discount::CodeFile,
};

/// How many codes a sentence names.
const EXAMPLES: usize = 3;

pub async fn upload(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "Upload single-use codes", "Continue", DISCOUNTS_PAGE)
        .about(
            "A text file with one code on each line, or a CSV file with a column named code. You \
             choose what they give in the next step.",
        )
        .field(
            Field::file("File").hint(format!("Up to a million codes and {MAX_UPLOAD_MIB} MiB.")),
        );
    let act = async {
        let bytes = request.input.file()?;
        read_file(bytes.to_vec()).await?;
        let id = Uuid::new_v4();
        request.session.store_upload(&request.app.db, id, bytes).await?;
        let next_step = link("/admin/discounts/list/new", &[("id", &id.to_string())]);
        Ok(Redirect::to(&next_step).into_response())
    };
    dialog.answer(act).await
}

pub async fn create(request: AdminRequest) -> Reply {
    let app = &request.app;
    let upload = request.session.upload(&app.db, request.input.choice("id")?.unwrap_or_default());
    let gone = Error::NotFound("This file has become a list, or been replaced by another upload.");
    let file = read_file(upload.await?.ok_or(gone)?).await?;
    let in_file = file.codes.len();

    let mut warnings = terms::warnings(&request).await?;
    let possible_headings = file.possible_headings();
    if !possible_headings.is_empty() {
        let examples = examples_of(possible_headings.into_iter());
        warnings.add(format!(
            "If any of these is a heading and no code, remove it and upload again: {examples}."
        ));
    }
    let dialog = Dialog::new(&request, "New list of codes", "Create codes", DISCOUNTS_PAGE)
        .about(describe(&file))
        .warn(warnings)
        .field(Field::text("name", "Name of the list").hint("Shoppers never see it."))
        .fields(terms::fields(&request, None));
    let act = async {
        let name = request.input.text("name");
        let edit = terms::read(&request)?;
        let created = app.discounts.upload_list(&request.actor(), name, file, edit).await;
        let created = created.map_err(terms::at_form_fields)?;
        request.session.discard_upload(&app.db).await?;
        let left_alone = (created < in_file).then(|| {
            format!("{} existed already, and kept their own terms.", (in_file - created).grouped())
        });
        let report = ActionReport::done(format!("Created {}.", created.of("single-use code")))
            .with_caveat(left_alone)
            .if_unchanged("Every code in the file exists already");
        let page = if created > 0 { discount_list_link(name) } else { DISCOUNTS_PAGE.into() };
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

pub async fn switch(request: AdminRequest) -> Reply {
    let list = request.discount_list().await?;
    let page = discount_list_link(&list.name);
    let codes = list.codes.of("code");
    let active = request.input.choice("active")?.unwrap_or(false);
    let dialog = if active {
        Dialog::new(&request, format!("Switch on {}", list.name), "Switch on", &page).about(
            format!(
                "This switches on its {codes}, including any that were switched off one by one."
            ),
        )
    } else {
        Dialog::new(&request, format!("Switch off {}", list.name), "Switch off", &page).about(format!(
            "Nobody can check out with any of its {codes} until you switch them on again. Orders \
             that have one keep their discount, and can still be paid."
        ))
    };
    let act = async {
        let changed = request.app.discounts.switch_list(&request.actor(), &list, active).await?;
        let state = if active { "on" } else { "off" };
        let report = ActionReport::done(format!("Switched {} {state}.", changed.of("code")))
            .if_unchanged(format!("Its codes were switched {state} already"));
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

async fn read_file(bytes: Vec<u8>) -> Result<CodeFile> {
    tokio::task::spawn_blocking(move || CodeFile::read(&bytes)).await?
}

fn describe(file: &CodeFile) -> String {
    let examples = examples_of(file.codes.iter().map(String::as_str));
    let repeats = match file.repeats {
        0 => String::new(),
        repeats => format!(", not counting {}", repeats.of("repeat")),
    };
    format!(
        "The file has {}{repeats}: {examples}. Each can be used once. A code that exists already \
         stays as it is.",
        file.codes.len().of("code")
    )
}

/// Writes `A, B, C and 997 more`.
fn examples_of<'a>(codes: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = codes.len().saturating_sub(EXAMPLES);
    let named = Vec::from_iter(codes.take(EXAMPLES)).join(", ");
    if more == 0 { named } else { format!("{named} and {} more", more.grouped()) }
}
