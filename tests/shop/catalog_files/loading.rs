//! What an import does to a running shop, and what an export keeps.

use std::{
    io::{BufRead, BufReader, Read},
    process::Stdio,
};

use super::{assert_says, export, export_workbook, import};
use crate::support::*;

#[tokio::test]
async fn an_import_shows_in_a_running_shop_and_a_dry_run_only_says_what_it_would_do() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    admin.create_product("MUG", "9.50", 10).await;
    admin.create_product("LAMP", "45", 3).await;
    // Both answers are now cached.
    assert_eq!(guest.product("MUG").await["price"]["amount"], "9.50");
    assert_eq!(guest.product("TEA").await, Value::Null);
    let file = "sku,name,price,stock,colour\n\
        MUG,Product MUG,12.50,10,red\nTEA,Green tea,18,25,\nLAMP,Product LAMP,45,3,\n";
    let before = export(&app).await;

    let preview = import(&app, file, &["--dry-run"]).await.success();
    assert_eq!(export(&app).await, before);
    let summary = import(&app, file, &[]).await.success();

    assert_eq!(
        summary,
        "Imported: 1 created, 1 changed, 1 unchanged.\n  MUG: price 9.50 → 12.50\n  \
         TEA: new, Green tea at 18.00, stock 25\nColumns that were ignored: [\"colour\"].\n"
    );
    assert_eq!(preview, summary.replace("Imported", "Dry run, nothing saved"));
    eventually_eq(async || guest.product("MUG").await["price"]["amount"].take(), "12.50").await;
    eventually_eq(async || guest.product("TEA").await["available"].clone(), 25).await;
    let found = guest.call(r#"{ products(search: "green") { nodes { sku } } }"#, json!({})).await;
    assert_eq!(found["nodes"], json!([{ "sku": "TEA" }]));
}

#[tokio::test]
async fn existing_stock_changes_only_on_request_and_never_below_what_is_reserved() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    app.customer().place_order(&[("MUG", 4)]).await;
    let file = |stock: &str| format!("sku,name,price,stock\nCUP,Cup,1,1\nMUG,Mug,9.50,{stock}\n");
    let on_hand = async || admin.stock_level("MUG").await["onHand"].int();

    for flags in [&["--set-stock"][..], &["--set-stock", "--dry-run"]] {
        let refused = import(&app, file("3"), flags).await.failure();
        assert_says(&refused, &["Line 3, column stock:", "reserved 4"]);
    }
    assert_eq!(admin.stock_level("CUP").await, Value::Null);

    assert_says(&import(&app, file("3"), &[]).await.success(), &["kept their stock: 1"]);
    import(&app, file(""), &["--set-stock"]).await.success();
    assert_eq!(on_hand().await, 10);
    import(&app, file("4"), &["--set-stock"]).await.success();
    assert_eq!(on_hand().await, 4);
}

#[tokio::test]
async fn units_that_are_reserved_while_an_import_runs_are_respected() {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,stock\nMUG,Mug,9.50,10\n", &[]).await.success();
    let checkout = shop.postgres().await;
    checkout
        .batch_execute("BEGIN; UPDATE products SET reserved = 6, version = version + 1")
        .await
        .unwrap();

    let commit_meanwhile = async {
        shop.until_blocked().await;
        checkout.batch_execute("COMMIT").await.unwrap();
    };
    let lower =
        import(&shop, "sku,name,price,stock\nCUP,Cup,1,1\nMUG,Mug,9.50,5\n", &["--set-stock"]);
    let (output, ()) = tokio::join!(lower, commit_meanwhile);

    assert_says(&output.failure(), &["reserved 6"]);
    assert_eq!(export(&shop).await, "sku,name,price,stock,active\nMUG,Mug,9.50,10,true\n");
}

#[tokio::test]
async fn a_long_export_shows_one_moment_while_the_catalog_changes() {
    let shop = TestApp::builder().without_instance().await;
    let name = "x".repeat(100);
    let file = |price: &str| {
        let rows = (0..4_500).map(|row| format!("P{row:04},{name},{price},1,true\n"));
        format!("sku,name,price,stock,active\n{}", String::from_iter(rows))
    };
    import(&shop, file("1.00"), &[]).await.success();

    // The pipe fills, so the command has not read its last rows when their prices change.
    let mut command = shop.command(&["export"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(command.stdout.take().unwrap());
    let mut exported = String::new();
    output.read_line(&mut exported).unwrap();
    import(&shop, file("2.00"), &[]).await.success();
    output.read_to_string(&mut exported).unwrap();

    assert!(command.wait().unwrap().success());
    assert!(exported == file("1.00"), "it ends with {:?}", exported.lines().last());
}

#[tokio::test]
async fn an_export_holds_no_formula_and_loads_back_unchanged() {
    let app = TestApp::builder().set("RUSHCART_CURRENCY", "KWD").start().await;
    let names = [
        "=1+1",
        "'=1+1",
        " @SUM(A1)",
        "-5% off",
        "a;=1+1",
        "<b>x</b>",
        "\"Mug\", big",
        " padded ",
        "Cre\u{300}me",
        "sku",
    ];
    let skus = ["0042", "42", "+1", "'+1", "1.5E+3", "a,b", "\"", "=A1", "龙", "name"];
    let products = skus.iter().zip(names).map(
        |(sku, name)| json!({ "sku": sku, "name": name, "price": "1.234", "initialStock": 1000 }),
    );
    app.admin().await.products_upsert(products.collect()).await.accepted();

    let file = export(&app).await;

    for cell in file.split([',', ';', '\n']) {
        let start = cell.trim_start_matches(['"', ' ']);
        assert!(!start.starts_with(['=', '+', '-', '@']), "{cell}");
    }
    assert_says(&file, &["0042,'=1+1,1.234,1000,true", "<b>x</b>"]);
    let summary = import(&app, &file, &["--set-stock"]).await.success();
    assert_says(&summary, &["0 created, 0 changed, 10 unchanged"]);
    let from_workbook = import(&app, export_workbook(&app), &["--set-stock"]).await.success();
    assert_eq!(from_workbook.lines().next(), summary.lines().next());

    let empty_shop = TestApp::builder().set("RUSHCART_CURRENCY", "KWD").start().await;
    import(&empty_shop, &file, &[]).await.success();
    assert_eq!(empty_shop.guest().product("0042").await["name"], "=1+1");
}
