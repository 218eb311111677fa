//! `deploy/alerts.yml` against a real instance. `scripts/lint` has promtool test the rules' logic.

use crate::orders::shop_with_mugs;
use crate::support::*;

const RULES: &str = include_str!("../../../deploy/alerts.yml");
const RULE_TESTS: &str = include_str!("../../../deploy/alerts.test.yml");

/// A metric as a rule or a test of one names it.
#[derive(Debug)]
struct Selector<'a> {
    metric: &'a str,
    /// Each label and value that the selector names, as `/metrics` writes them.
    labels: Vec<String>,
}

fn selectors(text: &str) -> Vec<Selector<'_>> {
    let selector = |start: usize| {
        let rest = &text[start..];
        let length = rest.find(|char: char| !char.is_ascii_lowercase() && char != '_').unwrap();
        let (metric, rest) = rest.split_at(length);
        let matchers = rest.strip_prefix('{').map(|inner| inner.split_once('}').unwrap().0);
        let matchers = matchers.into_iter().flat_map(|all| all.split(','));
        Selector { metric, labels: matchers.flat_map(labels_of).collect() }
    };
    text.match_indices("rushcart_").map(|(start, _)| selector(start)).collect()
}

/// A value that is excluded must exist too, or else the exclusion has gone stale.
fn labels_of(matcher: &str) -> Vec<String> {
    let (name, values) = matcher.trim().trim_end_matches('"').split_once('"').unwrap();
    let name = name.trim_end_matches(['=', '!', '~']);
    if ["job", "instance"].contains(&name) {
        // Prometheus adds these labels itself.
        return Vec::new();
    }
    values.split('|').map(|value| format!(r#"{name}="{value}""#)).collect()
}

#[tokio::test]
async fn every_metric_and_label_that_the_alerts_name_is_served_before_any_fault() {
    let (app, admin) = shop_with_mugs(&[]).await;
    // A field has a histogram once it has been called.
    admin.product("MUG").await;
    app.customer().place_order(&[("MUG", 1)]).await;
    let named = Vec::from_iter([RULES, RULE_TESTS].into_iter().flat_map(selectors));
    assert!(named.len() > 20, "the search found only {named:?}");

    let unserved = async || {
        let metrics = admin.get("/metrics").await.text().await.unwrap();
        let is_served = |Selector { metric, labels }: &Selector| {
            let is_its_series = |line: &&str| line.split(['{', ' ']).next() == Some(*metric);
            let series = String::from_iter(metrics.lines().filter(is_its_series));
            !series.is_empty() && labels.iter().all(|label| series.contains(label))
        };
        let unserved = named.iter().filter(|selector| !is_served(selector));
        String::from_iter(unserved.map(|selector| format!("{selector:?} ")))
    };
    eventually_eq(unserved, "").await;
}

#[test]
fn every_alert_has_a_test_and_links_to_a_section_of_the_manual() {
    let values =
        |key: &'static str| RULES.lines().filter_map(move |line| Some(line.split_once(key)?.1));
    for alert in values("- alert: ") {
        assert!(RULE_TESTS.contains(&format!("alertname=\"{alert}\"")), "{alert} has no test");
    }
    assert_eq!(values(" manual: ").count(), values("- alert: ").count());
    for link in values(" manual: ") {
        let (path, anchor) = link.split_once('#').unwrap();
        let page =
            std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let headings =
            page.lines().filter_map(|line| Some(line.strip_prefix('#')?.split_once(' ')?.1));
        let mut anchors = headings.map(|heading| heading.to_lowercase().replace(' ', "-"));
        assert!(anchors.any(|other| other == anchor), "there is no {link}");
    }
}
