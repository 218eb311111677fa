//! The export of WooCommerce's product list.
//!
//! A variable product has a row of its own, and each variation names it by SKU or as `id:12`.
//! WooCommerce writes the titles in the admin's language, and the cells alike in every language.

use super::{
    Column, Draft, Extra, Layout, Memory, PARENT, Parent, PassedOver, Titles,
    draft::{StatusWords, first_link, unescape_html},
};
use crate::domain::catalog::file::{cell, table::Rows};

// Each list has English, German, French, Spanish, Russian and Chinese, as far as they differ. Some
// translations have changed between versions.
const TYPE: Titles = &["Type", "Typ", "Tipo", "Тип", "类型"];
const SKU: Titles = &["SKU", "Artikelnummer", "UGS", "Артикул"];
const NAME: Titles = &["Name", "Nom", "Nombre", "Имя", "名称"];
const PUBLISHED: Titles =
    &["Published", "Veröffentlicht", "Publié", "Publicado", "Опубликован", "已发布"];
const IN_STOCK: Titles = &[
    "In stock?",
    "Vorrätig?",
    "En stock ?",
    "¿En inventario?",
    "¿Existencias?",
    "В наличии?",
    "Наличие",
    "有货？",
];
const STOCK: Titles = &["Stock", "Lager", "Bestand", "Inventario", "Запасы", "库存"];
const BACKORDERS: Titles = &[
    "Backorders allowed?",
    "Lieferrückstände erlaubt?",
    "Lieferrückstande erlaubt?",
    "Rückstände erlaubt?",
    "Autoriser les commandes de produits en rupture ?",
    "¿Permitir reservas de productos agotados?",
    "Возможен ли предзаказ?",
    "Задержанный заказ возможен?",
    "允许缺货下单？",
];
const SALE_PRICE: Titles = &[
    "Sale price",
    "Angebotspreis",
    "Tarif promo",
    "Precio rebajado",
    "Акционная цена",
    "Цена распродажи",
    "促销价格",
];
const PRICE: Titles = &[
    "Regular price",
    "Regulärer Preis",
    "Tarif régulier",
    "Precio normal",
    "Базовая цена",
    "常规售价",
];
const IMAGES: Titles = &["Images", "Bilder", "Imágenes", "Изображения", "图片"];
const PARENT_KEY: Titles =
    &["Parent", "Übergeordnetes Produkt", "Superior", "Родительский", "父级"];
const ATTRIBUTE_NAME: Titles = &[
    "Attribute {n} name",
    "Attribut {n} Name",
    "Nom de l’attribut {n}",
    "Nombre del atributo {n}",
    "Название атрибута {n}",
    "Имя атрибута {n}",
    "属性 {n} 名称",
];
const ATTRIBUTE_VALUE: Titles = &[
    "Attribute {n} value(s)",
    "Attribut {n} Wert(e)",
    "Valeur(s) de l’attribut {n}",
    "Valor(es) del atributo {n}",
    "Значения атрибутов {n}",
    "Значение(-я) аттрибута(-ов) {n}",
    "属性 {n} 值",
];

const PARENT_TYPES: [&str; 3] = ["variable", "variable-subscription", "grouped"];
const OTHER_TYPES: [&str; 3] = ["simple", "variation", "external"];
/// This many rows are enough to recognise a file by its cells.
const ROWS_TO_RECOGNISE: usize = 20;

const EXTERNAL: &str = "Rows passed over because another site sells them";
const SHARED_STOCK: &str = "Variations that share their parent's stock, which was not loaded";

pub const EXPORT: Layout = Layout {
    name: "a WooCommerce export",
    recognised_by: &[
        &["Regular price", "In stock?"],
        &["Type"],
        &["Published", "Parent", "In stock?"],
    ],
    columns: &[
        (Column::Sku, SKU),
        (Column::Name, NAME),
        (Column::Price, PRICE),
        (Column::Stock, STOCK),
        (Column::Active, PUBLISHED),
        (Column::ImageUrl, IMAGES),
        (Column::Group, PARENT_KEY),
        (Column::Options, ATTRIBUTE_VALUE),
        (Column::TracksStock, STOCK),
    ],
    extras: &[
        (Extra::Id, &["ID"]),
        (Extra::Type, TYPE),
        (Extra::Parent, PARENT_KEY),
        (Extra::Option, ATTRIBUTE_VALUE),
        (Extra::OptionName, ATTRIBUTE_NAME),
        (Extra::Picture, IMAGES),
        (Extra::StockTracking, STOCK),
        (Extra::InStock, IN_STOCK),
        (Extra::Backorders, BACKORDERS),
        (Extra::SalePrice, SALE_PRICE),
    ],
    survey: Some(note_parent),
    adapt,
    ..Layout::DEFAULT
};

/// This asks for more columns than [`EXPORT`], since some of its titles are everyday words.
pub const TRANSLATED: Layout = Layout { recognised_by: &[TYPE, PUBLISHED, PRICE], ..EXPORT };

/// The layout of a file that only [`has_its_cells`].
pub const OTHER_LANGUAGE: Layout = Layout { first_titles: &["ID", "Type"], ..EXPORT };

/// Whether the rows after the cursor begin with an ID and one of WooCommerce's types. A plug-in may
/// add types, so most rows are enough.
pub fn has_its_cells(mut rows: Rows) -> bool {
    let mut seen = 0;
    let mut fitting = 0;
    while seen < ROWS_TO_RECOGNISE && rows.advance().is_some() {
        let has_id = rows.cell(Some(0)).bytes().all(|byte| byte.is_ascii_digit());
        let product_type = type_in(rows.cell(Some(1)));
        let has_type = PARENT_TYPES.iter().chain(&OTHER_TYPES).any(|known| *known == product_type);
        seen += 1;
        fitting += usize::from(has_id && has_type);
    }
    2 * fitting > seen
}

/// Only the first word is the type. Flags may follow it, as in `simple, virtual`.
fn type_in(cell: &str) -> String {
    cell.split(',').next().unwrap_or_default().trim().to_lowercase()
}

fn read_active(row: &mut Draft) -> Option<bool> {
    // A draft is -1, with or without an apostrophe, and a product that awaits review is 2.
    row.read_active(StatusWords { active: &[], inactive: &["-1", "'-1", "2"] })
}

/// The rows are in the order of their IDs, so a variation may come before its parent.
fn note_parent(row: &mut Draft, memory: &mut Memory) {
    if !PARENT_TYPES.contains(&type_in(row.extra(Extra::Type)).as_str()) {
        return;
    }
    let active = read_active(row);
    let keys = [row.sku.to_string(), format!("id:{}", row.id())];
    let parent = || Parent {
        name: unescape_html(&row.name),
        active,
        picture: first_link(row.extra(Extra::Picture)).into(),
        has_stock: !row.extra(Extra::StockTracking).is_empty(),
        ..Parent::default()
    };
    memory
        .parents
        .extend(keys.into_iter().filter(|key| !key.is_empty()).map(|key| (key, parent())));
}

fn adapt(row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
    match type_in(row.extra(Extra::Type)).as_str() {
        "external" => return Err(EXTERNAL),
        product_type if PARENT_TYPES.contains(&product_type) => return Err(PARENT),
        _ => {}
    }
    read_active(row);
    // WordPress stores a title as HTML.
    row.name = unescape_html(&row.name).into();
    let parent_key = row.extra(Extra::Parent);
    let parent = memory.parents.get(parent_key);
    // The attributes of any other product list all that it comes in, and are not one choice.
    let is_variation = !parent_key.is_empty();
    let values = row.extras(Extra::Option).filter(|_| is_variation);
    let options = Vec::from_iter(values.map(|value| value.replace("\\,", ",")));
    row.set_options(&Vec::from_iter(row.extras(Extra::OptionName)), &options);
    row.rewrite(Column::Group, parent_key);
    let picture = first_link(row.extra(Extra::Picture));
    row.set_picture(picture, parent.map_or("", |parent| &parent.picture));
    if let Some(parent) = parent {
        // With three attributes or more, a variation has just its parent's name.
        if row.name.is_empty() || row.name == parent.name {
            row.name_variant(&parent.name, options.iter().map(String::as_str));
        }
        if parent.active == Some(false) {
            row.active = "false";
        }
    }
    read_stock(row, parent);
    Ok(())
}

/// A blank stock means that WooCommerce does not count the product's units. But it may share its
/// parent's, or be marked as sold out, and must then not come on sale without end.
fn read_stock(row: &mut Draft, parent: Option<&Parent>) {
    let units = row.extra(Extra::StockTracking);
    let in_stock = cell::keyword(row.extra(Extra::InStock));
    let backorders = cell::keyword(row.extra(Extra::Backorders));
    let shares_stock =
        units == "parent" || (units.is_empty() && parent.is_some_and(|parent| parent.has_stock));
    let never_runs_out = if units.is_empty() && !shares_stock {
        matches!(in_stock.as_str(), "1" | "backorder")
    } else {
        in_stock != "0" && matches!(backorders.as_str(), "1" | "notify")
    };
    row.set_tracks_stock(Some(!never_runs_out));
    if shares_stock {
        row.stock = "".into();
        row.notes.push(SHARED_STOCK);
    }
    if in_stock == "0" {
        row.mark_sold_out();
    }
}
