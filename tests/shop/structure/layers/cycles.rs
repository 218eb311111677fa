//! Finds cycles among the children of one module. The module's own file counts as one of them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::imports::Import;

/// For each sibling, the siblings that it imports, each with one import as evidence.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import>>;

/// Describes the shortest cycle through each child that is on one.
pub fn among_children<'a>(
    parent: &[&str],
    imports: impl Iterator<Item = &'a Import>,
) -> Vec<String> {
    let mut graph = Graph::new();
    for import in imports {
        if let (Some(from), Some(to)) = (child(parent, &import.from), child(parent, &import.to))
            && from != to
        {
            graph.entry(from).or_default().entry(to).or_insert(import);
        }
    }
    let mut reported = BTreeSet::new();
    (graph.keys().filter_map(|start| shortest_cycle(&graph, start)))
        .filter(|cycle| reported.insert(BTreeSet::from_iter(cycle.clone())))
        .map(|cycle| {
            let evidence = cycle.windows(2).map(|pair| format!("\n  {}", graph[pair[0]][pair[1]]));
            format!("cycle {}:{}", cycle.join(" → "), evidence.collect::<String>())
        })
        .collect()
}

/// The child of `parent` that holds `module`, if `parent` holds it.
fn child<'a>(parent: &[&str], module: &'a [String]) -> Option<&'a str> {
    let (head, tail) = module.split_at_checked(parent.len())?;
    let own_file = if parent.is_empty() { "lib.rs" } else { "mod.rs" };
    (head == parent).then(|| tail.first().map_or(own_file, String::as_str))
}

/// A breadth-first search. The cycle begins and ends with `start`.
fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut routes = VecDeque::from([vec![start]]);
    while let Some(route) = routes.pop_front() {
        for &next in graph.get(route.last()?).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}
