//! Other systems' files whose titles are not in English.

use super::{assert_says, catalog, exported, import, sample};
use crate::support::*;

const WOOCOMMERCE_ROWS: &str = "\
    1,variable,TEE,Tee,1,1,,0,,,https://w.example/tee.jpg,,Size,\"S, M\"\n\
    2,variation,,Tee - M,1,1,3,notify,7,\"9,5\",,TEE,Size,M\n\
    3,\"simple, virtual\",PDF,Guide,'-1,1,,0,,2,,,,\n";
const FIELDS: [&str; 8] =
    ["sku", "price", "stock", "active", "group", "options", "image_url", "tracks_stock"];

#[tokio::test]
async fn a_german_woocommerce_export_loads_with_its_mark_after_an_empty_line() {
    let shop = TestApp::builder().without_instance().await;

    let summary = import(&shop, sample("woocommerce-german.csv"), &[]).await.success();

    assert_eq!(catalog(&shop).await, ["KANNE,Kanne,19.00,2,false", "id-11,Tasse,9.00,4,true"]);
    assert_says(&summary, &["a WooCommerce export"]);
}

#[tokio::test]
async fn woocommerces_translations_give_the_same_catalog() {
    let shop = TestApp::builder().without_instance().await;
    let english = "ID,Type,SKU,Name,Published,In stock?,Stock,Backorders allowed?,Sale price,Regular price,Images,Parent,Attribute 1 name,Attribute 1 value(s)";
    import(&shop, format!("{english}\n{WOOCOMMERCE_ROWS}"), &[]).await.success();
    assert_eq!(
        exported(&shop, &FIELDS).await,
        [
            "PDF,2.00,0,false,,,,false",
            "id-2,9.50,3,true,TEE,Size: M,https://w.example/tee.jpg,false"
        ]
    );

    for header in [
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Vorrätig?,Bestand,Lieferrückstande erlaubt?,Angebotspreis,Regulärer Preis,Bilder,Übergeordnetes Produkt,Attribut 1 Name,Attribut 1 Wert(e)",
        "ID,Type,UGS,Nom,Publié,En stock\u{a0}?,Stock,Autoriser les commandes de produits en rupture\u{a0}?,Tarif promo,Tarif régulier,Images,Parent,Nom de l’attribut 1,Valeur(s) de l'attribut 1 ",
        "ID,Tipo,SKU,Nombre,Publicado,¿Existencias?,Inventario,¿Permitir reservas de productos agotados?,Precio rebajado,Precio normal,Imágenes,Superior,Nombre del atributo 1,Valor(es) del atributo 1",
        "ID,Тип,Артикул,Имя,Опубликован,Наличие,Запасы,Возможен ли предзаказ?,Акционная цена,Базовая цена,Изображения,Родительский,Название атрибута 1,Значения атрибутов 1",
        "ID,类型,SKU,名称,已发布,有货？,库存,允许缺货下单？,促销价格,常规售价,图片,父级,属性 1 名称,属性 1 值",
    ] {
        let translated = TestApp::builder().without_instance().await;
        let file = format!("{header}\n{WOOCOMMERCE_ROWS}");
        let summary = import(&translated, file, &[]).await.success();
        assert_eq!(
            exported(&translated, &FIELDS).await,
            exported(&shop, &FIELDS).await,
            "{header}"
        );
        assert_says(&summary, &["sale price was not loaded: 1 (id-2)."]);
    }
}

#[tokio::test]
async fn woocommerces_rules_apply_in_any_other_language_once_the_columns_are_named() {
    let shop = TestApp::builder().without_instance().await;
    let header = "Tunnus,Tyyppi,Koodi,Nimi,Julkaistu,Saatavilla,Varasto,Tilaus,Ale,Hinta,Kuvat,Isäntä,Ominaisuus,Arvo";
    let file = format!("{header}\n{WOOCOMMERCE_ROWS}");
    let named = [
        "sku=Koodi",
        "name=Nimi",
        "price=Hinta",
        "stock=Varasto",
        "group=Isäntä",
        "image_url=Kuvat",
    ];
    let flags = Vec::from_iter(named.into_iter().flat_map(|choice| ["--column", choice]));

    assert_says(&import(&shop, &file, &[]).await.failure(), &["\"Koodi\"", "--column"]);
    let warned = import(&shop, &file, &[&flags[..], &["--dry-run"]].concat()).await.success();
    import(&shop, &file, &[&flags[..], &["--column", "active=Julkaistu"]].concat()).await.success();

    assert_says(
        &warned,
        &["a WooCommerce export", "drafts are loaded as active", "[\"Julkaistu\","],
    );
    assert_eq!(
        exported(&shop, &FIELDS).await,
        ["PDF,2.00,0,false,,,,", "id-2,9.50,3,true,TEE,,https://w.example/tee.jpg,"]
    );
}

#[tokio::test]
async fn a_vendure_file_with_translations_is_read_in_english_or_else_in_its_first_language() {
    let english = sample("vendure-translated.csv");
    let second_in_english = "name:de,name:en,optionGroups:de,optionGroups:en,optionValues:de,optionValues:en,sku,price,stockOnHand\n\
        Pult,Desk,Größe,size,Klein,Small,DESK-S,100,4\n,,,,Groß,Large,DESK-L,140,2\n";

    for file in [english.as_str(), &english.replace(":en", ":zh_Hans"), second_in_english] {
        let shop = TestApp::builder().without_instance().await;
        import(&shop, file, &[]).await.success();
        assert_eq!(
            exported(&shop, &["sku", "name", "price", "stock", "options"]).await,
            [
                "DESK-L,Desk - Large,140.00,2,size: Large",
                "DESK-S,Desk - Small,100.00,4,size: Small"
            ]
        );
    }
}
