//! The findings of several targets, each of them once.

use std::{cmp::Reverse, collections::HashMap};

use progmig::{Finding, Report, Target};

type Shared = (Vec<Target>, Finding);

/// Joins the findings that stand at one place and have the same `wording`, which becomes their message.
fn joined(findings: Vec<Shared>, wording: impl Fn(&Shared) -> String) -> Vec<Shared> {
    let (mut joined, mut positions) = (Vec::<Shared>::new(), HashMap::new());
    for shared in findings {
        let (message, (targets, finding)) = (wording(&shared), shared);
        let place = finding.place.as_ref().map(|place| (place.block, place.op_index));
        let key = (finding.rule.id(), finding.severity as u8, place, message.clone());
        let position = *positions.entry(key).or_insert(joined.len());
        match joined.get_mut(position) {
            Some((earlier, first)) => {
                earlier.extend(targets);
                first.message = message;
            }
            None => joined.push((targets, finding)),
        }
    }
    joined
}

/// Each set of targets with the findings that strike just those, the gravest first.
pub fn by_targets(reports: &[Report]) -> Vec<(Vec<Target>, Vec<Finding>)> {
    if let [only] = reports {
        return vec![(vec![only.target], only.findings.clone())];
    }
    let all = reports.iter().flat_map(|report| report.findings.iter().map(|it| (vec![report.target], it.clone())));
    let alike = joined(all.collect(), |(_, finding)| finding.message.clone());
    // What is left of one target alone may differ from the others only in naming it.
    let mut shared = joined(alike, |(targets, finding)| match targets[..] {
        [target] => finding.message.replace(&format!("Paddle {target}"), "the target"),
        _ => finding.message.clone(),
    });
    shared.sort_by_key(|(_, finding)| (Reverse(finding.severity), finding.rule.id()));
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for (targets, finding) in shared {
        let targets = Vec::from_iter(reports.iter().map(|report| report.target).filter(|it| targets.contains(it)));
        let key = (finding.rule.id(), finding.severity as u8, targets.clone());
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            groups.push((targets, Vec::new()));
        }
        groups[position].1.push(finding);
    }
    groups
}
