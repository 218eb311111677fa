//! Catalogs in .xlsx workbooks.

use std::io::{Cursor, Write, read_to_string};

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{assert_says, catalog, export, export_workbook, import, opened_shop, sample};
use crate::support::*;

/// Makes a sheet of a CSV file. A cell becomes a number if that loses none of its characters.
fn sheet(name: &str, file: &str) -> Worksheet {
    let mut sheet = Worksheet::new();
    sheet.set_name(name).unwrap();
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(file.as_bytes());
    for (row, cells) in (0..).zip(reader.records()) {
        for (column, text) in (0..).zip(&cells.unwrap()) {
            match text.parse::<f64>() {
                Ok(number) if number.to_string() == text => sheet.write(row, column, number),
                _ => sheet.write(row, column, text),
            }
            .unwrap();
        }
    }
    sheet
}

fn workbook(sheets: impl IntoIterator<Item = Worksheet>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for sheet in sheets {
        workbook.push_worksheet(sheet);
    }
    workbook.save_to_buffer().unwrap()
}

#[tokio::test]
async fn a_workbook_gives_the_same_report_and_catalog_as_its_text() {
    let from_text = opened_shop().await;
    let from_workbook = opened_shop().await;

    for name in [
        "opening.csv",
        "shopify-inventory.csv",
        "invisible-character.csv",
        "etsy.csv",
        "woocommerce-german.csv",
        "vendure-translated.csv",
        "shopify-pictures.csv",
        "magento.csv",
    ] {
        let text = sample(name).trim_start().to_owned();
        let expected = import(&from_text, &text, &["--set-stock"]).await.success();
        let file = workbook([sheet("Products", &text)]);
        assert_eq!(import(&from_workbook, file, &["--set-stock"]).await.success(), expected);
    }

    assert_eq!(export(&from_workbook).await, export(&from_text).await);
}

#[tokio::test]
async fn the_catalogs_own_workbook_makes_the_same_catalog_elsewhere() {
    let shop = opened_shop().await;
    let awkward =
        "sku,name,price,price_KWD,visible_from\n'2E+12,'=1+1,1,1.234,2090-01-01T00:00:00Z\n";
    import(&shop, awkward, &[]).await.success();
    let elsewhere = TestApp::builder().without_instance().await;

    let file = export_workbook(&shop);
    import(&elsewhere, file, &[]).await.success();

    assert_eq!(export(&elsewhere).await, export(&shop).await);
}

#[tokio::test]
async fn numbers_are_read_as_a_spreadsheet_shows_them() {
    let shop = TestApp::builder().without_instance().await;
    let rows = "Spring list\nsku,name,price,stock,active\n\
        17,Hook,19.989999999999995,1200\n90.75,Blade,12.5,3\n4006381333931,Pen,0.30000000000000004,0\n1.234,Dot,1,1\n";
    let mut sheet = sheet("Products", rows);
    let format = |code: &str| Format::new().set_num_format(code);
    sheet.write_with_format(2, 0, 17, &format("0000")).unwrap();
    sheet.write_with_format(3, 0, 90.75, &format("0.000")).unwrap();
    sheet.write_with_format(3, 2, 12.5, &format("0.000")).unwrap();
    sheet.write(3, 4, false).unwrap();
    sheet.write(5, 2, Formula::new("=2*3").set_result("6")).unwrap();
    // A cell with only a format has no value, however far away it is.
    sheet.write_blank(1_000_000, 16_000, &format("0.00")).unwrap();

    import(&shop, workbook([sheet]), &[]).await.success();

    let expected = [
        "0017,Hook,19.99,1200,true",
        "1.234,Dot,6.00,1,true",
        "4006381333931,Pen,0.30,0,true",
        "90.750,Blade,12.50,3,false",
    ];
    assert_eq!(catalog(&shop).await, expected);
}

#[tokio::test]
async fn cells_that_a_spreadsheet_has_spoiled_are_named_by_their_rows() {
    let shop = TestApp::builder().without_instance().await;
    let mut sheet = sheet("Products", "sku,name,price\nA,A,1\nB,B,1\nC,C,1\nD,D,1.234\nE,E,1\n");
    let date = ExcelDateTime::from_ymd(2030, 3, 4).unwrap();
    sheet.write_with_format(1, 0, &date, &Format::new().set_num_format("d-mmm")).unwrap();
    sheet.write(2, 1, Formula::new("=NA()").set_result("#N/A")).unwrap();
    sheet.write(3, 0, 1.234_567_890_123_45e17).unwrap();

    let refused = import(&shop, workbook([sheet]), &[]).await.failure();

    let faults = [
        "Line 2, column sku: A spreadsheet has made a date",
        "Line 3, column name: The cell's formula has failed: #N/A",
        "Line 4, column sku: \"1.23456789012345E+17\" is a long number",
        "Line 5, column price: 1.2340 has too many decimals",
    ];
    assert_says(&refused, &faults);
    assert!(catalog(&shop).await.is_empty());
}

#[tokio::test]
async fn a_spoiled_cell_is_a_fault_in_a_column_that_only_a_layout_reads() {
    let shop = TestApp::builder().without_instance().await;
    let rows = "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Price\n\
        tee,Tee,Colour,Red,Age,1-2,TEE-1,5\ntee,,,Red,,3-4,TEE-3,5\ntee,,,Red,,5-6,TEE-5,5\n";
    let mut sheet = sheet("Products", rows);
    let date = ExcelDateTime::from_ymd(2030, 3, 4).unwrap();
    sheet.write_with_format(2, 5, &date, &Format::new().set_num_format("d-mmm")).unwrap();
    sheet.write(3, 5, Formula::new("=NA()").set_result("#N/A")).unwrap();

    let refused = import(&shop, workbook([sheet]), &[]).await.failure();

    let faults = [
        "Line 3, column Option2 Value: A spreadsheet has made a date",
        "Line 4, column Option2 Value: The cell's formula has failed: #N/A",
    ];
    assert_says(&refused, &faults);
    assert!(catalog(&shop).await.is_empty());
}

#[tokio::test]
async fn a_formula_without_a_saved_result_is_a_fault_in_a_column_that_is_read() {
    let shop = TestApp::builder().without_instance().await;
    let with_formula_in = |column| {
        let mut sheet = sheet("Products", "sku,name,price,price_EUR,margin\nA,Axe,1,2,3\n");
        sheet.set_formula_result_default("");
        sheet.write(1, column, Formula::new("=C2*2")).unwrap();
        workbook([sheet])
    };

    let refused = import(&shop, uncalculated(with_formula_in(3)), &[]).await.failure();

    assert_says(&refused, &["Line 2, column price_EUR: The cell's formula has no saved result"]);
    assert!(catalog(&shop).await.is_empty());
    import(&shop, uncalculated(with_formula_in(4)), &[]).await.success();
    // An empty text is a result.
    import(&shop, with_formula_in(3), &[]).await.success();
}

/// Turns the formulas whose result is an empty text into ones without a result.
fn uncalculated(file: Vec<u8>) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(file)).unwrap();
    let mut changed = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let part = archive.by_index(index).unwrap();
        changed.start_file(part.name().unwrap(), SimpleFileOptions::default()).unwrap();
        let xml = read_to_string(part).unwrap().replace(r#" t="str""#, "");
        changed.write_all(xml.as_bytes()).unwrap();
    }
    changed.finish().unwrap().into_inner()
}

#[tokio::test]
async fn text_that_starts_with_an_apostrophe_comes_back_from_a_workbook_unchanged() {
    let shop = TestApp::builder().without_instance().await;
    let file = "sku,name,price,group\nTEE,''+1' T-shirt,1,''=soft'\n";
    import(&shop, file, &[]).await.success();
    let elsewhere = TestApp::builder().without_instance().await;

    import(&elsewhere, export_workbook(&shop), &[]).await.success();

    let unchanged = "SELECT count(*) FROM products WHERE name = $$'+1' T-shirt$$";
    assert_eq!(elsewhere.count(unchanged).await, 1);
    assert!(export(&elsewhere).await.contains(",''=soft'"));
}

#[tokio::test]
async fn the_first_sheet_that_is_shown_is_read_unless_another_is_named() {
    let shop = TestApp::builder().without_instance().await;
    let mut hidden = sheet("Old", "sku,name,price\nOLD,Old,1\n");
    hidden.set_hidden(true);
    let mut spring = sheet("Spring", "sku,name,price\nA,Axe,1\n");
    spring.set_active(true);
    let autumn = sheet("Autumn", "sku,name,price\nB,Bag,2\n");
    let file = workbook([hidden, spring, autumn, sheet("Notes", "Ask Ann\n")]);

    let first = import(&shop, &file, &[]).await.success();
    import(&shop, &file, &["--sheet", "autumn"]).await.success();
    let unknown = import(&shop, &file, &["--sheet", "Winter"]).await.failure();
    let notes = import(&shop, &file, &["--sheet", "Notes"]).await.failure();
    let text = import(&shop, "sku,price\nA,3\n", &["--sheet", "Spring"]).await.failure();

    assert_says(&first, &[r#"The sheet "Spring" was read, and not "Autumn", "Notes", "Old"."#]);
    assert_says(&unknown, &[r#"no sheet "Winter". It has "Spring","#]);
    assert_says(&notes, &["no header row", "--sheet"]);
    assert_says(&text, &["has no sheets"]);
    assert_eq!(catalog(&shop).await, ["A,Axe,1.00,0,true", "B,Bag,2.00,0,true"]);
}

#[tokio::test]
async fn a_small_workbook_that_stands_for_a_huge_one_is_refused() {
    let shop = TestApp::builder().without_instance().await;
    let products = || sheet("Products", "sku,name,price\nA,Axe,1\n");
    let mut far_apart = products();
    far_apart.write(1_048_575, 16_383, "x").unwrap();
    let mut repetitive = products();
    let long = "x".repeat(32_000);
    for row in 2..4_300 {
        repetitive.write(row, 0, &long).unwrap();
    }

    for (file, reason) in [
        (workbook([far_apart]), "reaches to row 1048576 and column 16384"),
        (workbook([repetitive]), "at most 128 MiB of text"),
        (declaring(200 << 20, workbook([products()])), "at most 128 MiB when it is unpacked"),
        (declaring(10, workbook([products()])), "damaged"),
        (b"\xd0\xcf\x11\xe0".to_vec(), "Save it as .xlsx"),
    ] {
        assert_says(&import(&shop, file, &[]).await.failure(), &[reason]);
    }
    assert!(catalog(&shop).await.is_empty());
}

/// Changes the unpacked size that the archive's directory gives for the first sheet.
fn declaring(unpacked_bytes: u32, mut file: Vec<u8>) -> Vec<u8> {
    const SIZE_BEFORE_NAME: usize = 22;
    let name = b"xl/worksheets/sheet1.xml";
    let name_at = file.windows(name.len()).rposition(|bytes| bytes == name).unwrap();
    file[name_at - SIZE_BEFORE_NAME..][..4].copy_from_slice(&unpacked_bytes.to_le_bytes());
    file
}
