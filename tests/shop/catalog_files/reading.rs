//! Files as people and spreadsheets save them.

use encoding_rs::{GBK, WINDOWS_1252};

use super::{assert_says, export, import};
use crate::support::*;

const CLEAN: &str = "sku,name,price,stock,active\n\
    0042,\"Mug, 12\"\" tall\",12.50,1200,true\n\
    42,Crème pot,1234.50,0,false\n";

#[tokio::test]
async fn a_file_gives_the_same_catalog_however_it_was_saved() {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, CLEAN, &[]).await.success();
    assert_eq!(export(&shop).await, format!("\u{feff}{CLEAN}"));

    let from_excel = "\u{feff}sku\tname\tprice\tstock\tactive\r\n\
        0042\t\"Mug, 12\"\" tall\"\t12.5\t\"1,200\"\tTRUE\r\n42\tCrème pot\t\"1,234.50\"\t0\tFALSE\r\n";
    let utf16 = Vec::from_iter(from_excel.encode_utf16().flat_map(u16::to_le_bytes));
    let european = "sku;name;price;stock;active\r\
        0042;Mug, 12\" tall;12,50;1.200;yes\r42;Cre\u{300}me\u{a0}pot;1.234,5;０;no";
    let laid_out = "Spring price list,,,,,\n\n,,,,,\nPrice, Supplier , SKU ,NAME,Active,Stock\n\
        $12.50,Acme, 0042 , \"Mug, 12\"\" tall\" ,1,1200.0\n,,,,,\n\n\
        1234.5,\"Two\nlines\",42,Crème pot,0,0\n,,,,,\n";
    for (file, flags) in [
        (format!("\u{feff}{CLEAN}").as_bytes(), &[][..]),
        (&utf16, &[]),
        (european.as_bytes(), &[]),
        (laid_out.as_bytes(), &[]),
        (&WINDOWS_1252.encode(CLEAN).0, &["--encoding", "windows-1252"]),
    ] {
        let summary = import(&shop, file, &[flags, &["--set-stock"]].concat()).await.success();
        assert_says(&summary, &["0 created, 0 changed, 2 unchanged"]);
    }
}

#[tokio::test]
async fn a_file_in_another_encoding_is_refused_until_the_encoding_is_named() {
    let shop = TestApp::builder().without_instance().await;
    let (gbk, ..) = GBK.encode("sku,name,price\nMUG,Mug,9.50\nTEA,龙井茶,18\n");

    for file in [&gbk, &WINDOWS_1252.encode(CLEAN).0] {
        assert_says(&import(&shop, file, &[]).await.failure(), &["Line 3:", "--encoding"]);
    }
    import(&shop, &gbk, &["--encoding", "gbk"]).await.success();

    assert_says(&export(&shop).await, &["TEA,龙井茶,18.00,0,true"]);
}

#[tokio::test]
async fn every_fault_is_named_by_line_and_column_and_nothing_is_loaded() {
    let shop = TestApp::builder().without_instance().await;
    let file = "sku;name;price;stock;active;note\n\
        GOOD;Mug;9,50;1;;\"two\nlines\"\n\n\
        A;Mug;1,234;;;\n\
        B;;1,9999;-1;maybe;\n\
        GOOD;Mug again;1;;;\n\
        4.00638E+12;Barcode;1;;;\n\
        C;Mug; big;1;;;\n\
        D;Mug\n";

    let message = import(&shop, file, &[]).await.failure();

    let expected = [
        "error: nothing was imported",
        "Line 5, column price: \"1,234\" is ambiguous: it could be 1234 or 1.234.",
        "Line 6, column name: name must not be blank.",
        "Line 6, column price: 1.9999 has too many decimals",
        "Line 6, column stock: \"-1\" is not a whole number",
        "Line 6, column active: \"maybe\" is not true or false.",
        "Line 7, column sku: \"GOOD\" is also on line 2.",
        "Line 8, column sku: \"4.00638E+12\" is a long number that a spreadsheet has cut short.",
        "Line 9: The row has 7 cells, but the header has 6.",
        "Line 10: The row has only 2 of the header's 6 cells.",
    ];
    assert_eq!(message.lines().count(), expected.len(), "{message}");
    for (line, start) in message.lines().zip(expected) {
        assert!(line.starts_with(start), "{line}");
    }
    for (file, reason) in [
        ("", "no header row"),
        ("sku,name\nA,Mug\n", "no column named price"),
        ("PK\x03\x04", "not an .xlsx workbook"),
        ("sku,name,price\n2E+12,Barcode,1\n", "a spreadsheet has cut short"),
        ("sku,name,price,Price\n", "the column Price twice"),
        ("sku,name,price\nA,\"Mug,1\nB,Cup,2\n", "Line 2: A cell starts with a quote"),
    ] {
        assert_says(&import(&shop, file, &[]).await.failure(), &[reason]);
    }
    assert_eq!(shop.count("SELECT count(*) FROM products").await, 0);
}
