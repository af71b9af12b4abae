//! Pairs the tensors of two files.

use std::collections::{HashMap, HashSet};

use crate::weights::Weights;

pub(super) struct Pairing<'a> {
    pub pairs: Vec<(&'a str, &'a str)>,
    pub only_in_a: Vec<&'a str>,
    pub only_in_b: Vec<&'a str>,
}

/// The names of what `file` holds, without that of its own description.
pub(super) fn tensors(file: &Weights) -> Vec<&str> {
    file.names().filter(|&name| Some(name) != file.catalog.bookkeeping).collect()
}

/// By name. Across formats, a tensor that has no partner is tried under the name that other formats give it.
pub(super) fn pair<'a>(a: &'a Weights, b: &'a Weights, [names_a, names_b]: [Vec<&'a str>; 2]) -> Pairing<'a> {
    let is_across = a.format != b.format;
    let alias =
        |file: &'a Weights, name: &str| file.catalog.aliases.get(name).filter(|_| is_across).map(String::as_str);
    let (set_a, set_b): (HashSet<_>, HashSet<_>) = (names_a.iter().collect(), names_b.iter().collect());
    // Tied weights have several keys and one alias.
    let mut aliased_in_b: HashMap<&str, Vec<&str>> = HashMap::new();
    for name in names_b.iter().filter(|name| !set_a.contains(name)) {
        if let Some(alias) = alias(b, name) {
            aliased_in_b.entry(alias).or_default().push(name);
        }
    }

    let (mut pairs, mut only_in_a) = (Vec::new(), Vec::new());
    for &name in &names_a {
        let partners = if set_b.contains(&name) {
            vec![name]
        } else if let Some(alias) = alias(a, name).filter(|alias| set_b.contains(alias)) {
            vec![alias]
        } else {
            aliased_in_b.remove(name).unwrap_or_default()
        };
        if partners.is_empty() {
            only_in_a.push(name);
        }
        pairs.extend(partners.into_iter().map(|partner| (name, partner)));
    }
    let paired: HashSet<_> = pairs.iter().map(|pair| pair.1).collect();
    let only_in_b = names_b.iter().copied().filter(|name| !paired.contains(name)).collect();
    Pairing { pairs, only_in_a, only_in_b }
}

/// What a report calls a pair.
pub(super) fn label(a: &str, b: &str) -> String {
    if a == b { a.to_owned() } else { format!("{a} = {b}") }
}
