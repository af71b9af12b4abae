//! What the `einsum` of earlier releases cannot do.

use super::{limit::limit, shapes::is_expanded};
use crate::{
    engine::{Done, Pattern, Site},
    program::{DType, Op},
    target::Release,
};

pub(super) const ROWS: &[Pattern] = &[
    limit(Release::V2_5, &["einsum"], "does not take a label twice in one operand")
        .when(|_, op| takes_a_diagonal(op))
        .proof("json/linalg_newer"),
    limit(Release::V3_0, &["einsum"], "does not take an axis of size 1 under the label of a longer one")
        .rewrite(einsum_broadcast)
        .proof("sweep/einsum_ellipses_300"),
    limit(Release::V3_0, &["einsum"], "does not broadcast a dynamic axis")
        .rewrite(einsum_stretched)
        .proof("patterns/einsum_dynamic_one_331_json"),
];

fn takes_a_diagonal(op: &Op) -> bool {
    let equation = op.text("equation").unwrap_or_default();
    let repeats =
        |term: &str| term.char_indices().any(|(at, label)| label.is_alphabetic() && term[..at].contains(label));
    equation.split("->").take(1).flat_map(|operands| operands.split(',')).any(repeats)
}

/// An axis of size 1 that broadcasts can go, along with its label.
fn einsum_broadcast(site: &mut Site, op: &Op) -> Done {
    let equation = op.text("equation").unwrap_or_default();
    let Some((terms, result)) = equation.split_once("->").filter(|_| !equation.contains('.')) else { return Ok(()) };
    let mut operands: Vec<_> =
        terms.split(',').map(|term| Vec::from_iter(term.chars())).zip(op.inputs("Operands")).collect();
    let sizes = operands.iter().flat_map(|(labels, x)| labels.iter().copied().zip(site.dims(x)));
    let longer: Vec<char> = sizes.filter(|(_, size)| *size != 1).map(|(label, _)| label).collect();
    for (labels, x) in &mut operands {
        for (axis, size) in site.dims(x).into_iter().enumerate().take(labels.len()).rev() {
            if size == 1 && labels.len() > 1 && longer.contains(&labels[axis]) {
                labels.remove(axis);
                *x = site.squeeze(x, axis)?;
            }
        }
    }
    let (terms_left, names): (Vec<String>, Vec<_>) =
        operands.into_iter().map(|(labels, x)| (String::from_iter(labels), x)).unzip();
    if terms_left.join(",") == terms {
        return Ok(());
    }
    let equation = format!("{}->{result}", terms_left.join(","));
    site.replace_with(op.clone().with_inputs("Operands", names).with_attr("equation", equation.as_str()))
}

/// Gives both operands the longer size of each label whose two sizes may differ.
fn einsum_stretched(site: &mut Site, op: &Op) -> Done {
    let equation = op.text("equation").unwrap_or_default();
    let terms = equation.split("->").next().and_then(|terms| terms.split_once(',')).filter(|_| !equation.contains('.'));
    let (Some((left, right)), [x, y]) = (terms, &op.inputs("Operands")[..]) else { return Ok(()) };
    let (Some(ours), Some(theirs)) = (site.fact(x).shape.clone(), site.fact(y).shape.clone()) else { return Ok(()) };
    let shared = left.chars().zip(&ours).enumerate().filter_map(|(axis, (label, size))| {
        let other_axis = right.chars().position(|it| it == label)?;
        let other = theirs.get(other_axis)?;
        (!size.is(*other) && size.fixed().and(other.fixed()).is_none()).then_some([axis, other_axis])
    });
    let shared = Vec::from_iter(shared);
    if shared.is_empty() || is_expanded(site, x) {
        return Ok(());
    }
    let kept = site.full(-1.0, DType::INT32, &[1]);
    let mut shapes = [vec![kept.clone(); ours.len()], vec![kept; theirs.len()]];
    for [axis, other_axis] in shared {
        let sizes = [site.size_of(x, axis, DType::INT32)?, site.size_of(y, other_axis, DType::INT32)?];
        let longer = site.binary("elementwise_max", &sizes[0], &sizes[1])?;
        (shapes[0][axis], shapes[1][other_axis]) = (longer.clone(), longer);
    }
    let mut operands = Vec::new();
    for (operand, shape) in [x, y].into_iter().zip(shapes) {
        let expand = Op::new("expand_v2").with_attr("shape", vec![-1; shape.len()]);
        operands.push(site.derive(expand.with_inputs("expand_shapes_tensor", shape), operand)?);
    }
    site.replace_with(op.clone().with_inputs("Operands", operands))
}
