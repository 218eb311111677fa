//! Throws arbitrary arguments at every query and mutation. The arguments are built from the
//! schema, so a new field is covered without a change here.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::TestRunner;

use super::Types;
use super::access::{Scene, each_in_its_scene};
use crate::support::*;

const CASES_PER_FIELD: usize = 25;

fn one_of<T: Into<Value>>(values: impl IntoIterator<Item = T>) -> BoxedStrategy<Value> {
    select(Vec::from_iter(values.into_iter().map(Into::into))).boxed()
}

/// Values that get past the first checks, so that the odd one beside them reaches the servers.
fn plausible(name: &str, kind: &str, scene: &Scene) -> BoxedStrategy<Value> {
    match (name, kind) {
        (_, "ID") => one_of(scene.ids()),
        (_, "Int") => one_of(1..4),
        (_, "Decimal") => one_of(["1", "9.50"]),
        ("endsAt", _) => one_of([seconds_from_now(600)]),
        (_, "DateTime") => one_of([seconds_from_now(0)]),
        ("sku" | "skus", _) => one_of([scene.sku.as_str()]),
        ("email", _) => one_of(["someone@example.com"]),
        ("currentPassword", _) => one_of([PASSWORD]),
        ("countryCode", _) => one_of(["NZ"]),
        _ => "[a-z]{8}".prop_map(Value::from).boxed(),
    }
}

/// Values at and beyond the edges of a scalar type.
fn odd(kind: &str) -> BoxedStrategy<Value> {
    let text = |pattern: &'static str| pattern.prop_map(Value::from);
    match kind {
        "Int" => one_of([0, -1, 999, 1_000, 1_000_000_000, i32::MAX, i32::MIN]),
        "Decimal" => prop_oneof![
            one_of([
                "0",
                "-1",
                "0.001",
                "1e9",
                "NaN",
                "",
                "92233720368547758.07",
                "-92233720368547758.08"
            ]),
            text("-?[0-9]{1,30}(\\.[0-9]{1,2})?"),
        ]
        .boxed(),
        "DateTime" => one_of([
            "0000-01-01T00:00:00Z",
            "9999-12-31T23:59:59.999999999-23:59",
            "-9999-01-01T00:00:00Z",
            "+200000-01-01T00:00:00Z",
            "2016-12-31T23:59:60Z",
            "2030-01-01T00:00:00",
        ]),
        _ => prop_oneof![
            one_of([
                "",
                " ",
                "\0",
                "a\0b@example.com",
                "%_\\",
                "'; --",
                "{a}:*",
                "\r\n",
                "\u{202e}İß",
                "-1"
            ]),
            one_of(["00000000-0000-0000-0000-000000000000", "99999999999999999999"]),
            one_of([64, 255, 256, 3_000].map(|length| "😀".repeat(length))),
            text("(?s).{1,20}"),
        ]
        .boxed(),
    }
}

/// Values for the argument or input field `name`, whose type is `reference`.
fn value(name: &str, reference: &Value, types: &Types, scene: &Scene) -> BoxedStrategy<Value> {
    let required = reference["kind"] == "NON_NULL";
    let reference = if required { &reference["ofType"] } else { reference };
    let named = types.resolve(reference);
    let present = match (reference["kind"].text(), named["name"].text()) {
        ("LIST", _) => {
            let item = value(name, &reference["ofType"], types, scene);
            prop::collection::vec(item, 0..3).prop_map(Value::from).boxed()
        }
        ("INPUT_OBJECT", _) => object(named["inputFields"].list(), types, scene),
        ("ENUM", _) => one_of(named["enumValues"].list().iter().map(|it| it["name"].text())),
        (_, "Boolean") => one_of([true, false]),
        (_, kind) => {
            Union::new_weighted(vec![(3, plausible(name, kind, scene)), (1, odd(kind))]).boxed()
        }
    };
    if required { present } else { prop_oneof![Just(Value::Null), present].boxed() }
}

fn object(fields: &[Value], types: &Types, scene: &Scene) -> BoxedStrategy<Value> {
    let entries = fields.iter().map(|field| {
        let name = field["name"].text();
        (Just(name.to_owned()), value(name, &field["type"], types, scene))
    });
    Vec::from_iter(entries).prop_map(Value::from_iter).boxed()
}

fn type_text(reference: &Value) -> String {
    match reference["kind"].text() {
        "NON_NULL" => format!("{}!", type_text(&reference["ofType"])),
        "LIST" => format!("[{}]", type_text(&reference["ofType"])),
        _ => reference["name"].text().to_owned(),
    }
}

/// Selects every field that takes no argument, to `depth` levels, since output can overflow too.
fn selection(reference: &Value, types: &Types, depth: usize) -> String {
    let Some(fields) = types.resolve(reference)["fields"].as_array() else {
        return String::new();
    };
    let fields = fields.iter().filter(|field| depth > 0 && field["args"].list().is_empty());
    let fields = fields.map(|field| {
        format!("{} {} ", field["name"].text(), selection(&field["type"], types, depth - 1))
    });
    format!("{{ __typename {} }}", String::from_iter(fields))
}

fn document(operation: &str, field: &Value, types: &Types) -> String {
    let mut variables = String::new();
    let mut arguments = String::new();
    for argument in field["args"].list() {
        let name = argument["name"].text();
        variables += &format!("${name}: {} ", type_text(&argument["type"]));
        arguments += &format!("{name}: ${name} ");
    }
    let name = field["name"].text();
    let selection = selection(&field["type"], types, 3);
    format!("{operation}({variables}) {{ {name}({arguments}) {selection} }}")
}

async fn throw_at(app: &TestApp, operation: &str, field: &Value, types: &Types) {
    let scene = Scene::set(app).await;
    let admin = app.admin().await;
    let document = document(operation, field, types);
    let arguments = object(field["args"].list(), types, &scene);
    let mut runner = TestRunner::deterministic();
    let with_password = app.guest();
    // Each caller is tried once the one before it is turned away. The last signs up first.
    let mut callers = [&scene.owner, &admin, &with_password].into_iter();
    let mut caller = callers.next().unwrap();
    let mut cases_that_ran = 0;
    for _ in 0..CASES_PER_FIELD {
        let variables = arguments.new_tree(&mut runner).unwrap().current();
        let mut response = caller.send(&document, variables.clone()).await;
        while response.error_code() == Some("FORBIDDEN") {
            caller = callers.next().expect("somebody may call it");
            if callers.len() == 0 {
                caller.sign_up(&(unique("a") + "@example.com")).await.accepted();
            }
            response = caller.send(&document, variables.clone()).await;
        }
        for error in response.body["errors"].as_array().into_iter().flatten() {
            let code = error["extensions"]["code"].text();
            let fault = matches!(code, "INTERNAL" | "UNAVAILABLE");
            assert!(!fault, "{code} from {} with {variables}", field["name"]);
        }
        cases_that_ran += usize::from(response.error_code().is_none());
    }
    assert!(cases_that_ran > 0, "no case reached the resolver of {}", field["name"]);
}

#[tokio::test]
async fn no_arguments_make_a_query_or_a_mutation_fail_on_our_side() {
    // The limits on sign-ins and sign-ups would turn most of those cases away unread.
    let app = TestApp::builder().without_rate_limits().start().await;
    let types = Types::of(&app.guest()).await;
    let roots = [("query", "Query"), ("mutation", "Mutation")].into_iter();
    let fields = roots.flat_map(|(operation, root)| {
        types.fields(root).iter().map(move |field| (operation, field))
    });
    let fields = fields.filter(|(_, field)| !field["args"].list().is_empty());
    let throws = fields.map(|(operation, field)| throw_at(&app, operation, field, &types));
    each_in_its_scene(throws).await;
}
