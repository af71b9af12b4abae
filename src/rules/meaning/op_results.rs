//! Ops of which releases give different results, in ways that have no rule of their own.

use crate::{
    engine::{
        Done, On, Pattern,
        Remedy::{self, Formula, Nothing, Refuse},
        Site, Step, Term, UNTOUCHED, input, repaired,
    },
    program::Op,
    recipes::{
        axes::transposes_a_vector,
        gates::{gated, gated_as_usual, has_gate_options},
    },
    rules::legalize::OP_LIMIT,
    target::{Behaviour, Release},
};

const fn change(since: Release, ops: &'static [&'static str], what: &'static str, remedies: [Remedy; 2]) -> Pattern {
    Pattern::change(&OP_LIMIT, Behaviour::since(since), ops, what, remedies)
}

pub(super) const ROWS: &[Pattern] = &[
    change(Release::V2_4, &["nms"], "pads its result to the number of boxes", [Refuse; 2])
        .when(|site, _| site.release() >= Release::V2_3)
        .proof("sweep/nms_262"),
    change(Release::V3_1, &["nextafter"], "takes operands of two shapes", [Formula(on_one_shape), Nothing])
        .when(|site, op| {
            op.input("x").zip(op.input("y")).is_some_and(|(x, y)| !site.fact(x).has_shape_of(&site.fact(y)))
        })
        .proof("json/binary_newer"),
    change(Release::V2_5, &["hard_swish"], "reads its options", [Formula(gated_as_usual), Formula(gated)])
        .when(|_, op| has_gate_options(op))
        .by_form()
        .proof("devices/hard_swish_options"),
    change(Release::V3_0, &["matmul"], "transposes a vector", [Refuse; 2])
        .when(transposes_a_vector)
        .proof("devices/first_product_of_a_column"),
    Pattern::fault(
        &OP_LIMIT,
        On::Limit(Release::V2_4),
        &["multiclass_nms3", "matrix_nms", "generate_proposals_v2"],
        "gives results with LoD, which numpy cannot hold",
    )
    .rewrite(without_lod)
    .proof("sweep/generate_proposals_262"),
    Pattern::check(&OP_LIMIT, On::Every, &["einsum"], einsum_ellipsis)
        .when(|site, _| !site.is_home())
        .proof("sweep/einsum_ellipses_262"),
];

fn on_one_shape(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "x")?, input(op, "y")?);
    let both = site.binary("elementwise_add", &x, &y)?;
    let (x, y) = (site.expand_as(&x, &both)?, site.expand_as(&y, &both)?);
    site.again(op.clone().with_input("x", &x).with_input("y", &y))
}

/// LoD follows a tensor through most ops, up to a fetch that then fails. `transpose2` does not pass it on.
fn without_lod(site: &mut Site, op: &Op) -> Done {
    let (mut moved, mut copies) = (op.clone(), Vec::new());
    for slot in ["Out", "Index", "RpnRois", "RpnRoiProbs"] {
        let Some(result) = op.output(slot).filter(|name| site.usage(name.as_bytes()).is_read) else { continue };
        let raw = site.temp_like(&result)?;
        moved = moved.with_output(slot, &raw);
        let copy = Op::new("transpose2").with_input("X", &raw).with_output("Out", &result);
        copies.push(copy.with_attr("axis", vec![0, 1]));
    }
    if !copies.is_empty() {
        site.emitted.extend([moved].into_iter().chain(copies));
    }
    Ok(())
}

/// Releases disagree on `...`, and some crash on it. Letters mean the same everywhere.
fn einsum_ellipsis(site: &mut Site, op: &Op) -> Step {
    let equation = op.text("equation").unwrap_or_default().replace(' ', "");
    let Some((operands, result)) = equation.split_once("->").filter(|_| equation.contains("...")) else {
        return UNTOUCHED;
    };
    let terms = operands.split(',').zip(op.inputs("Operands"));
    let hidden: Vec<_> = terms.map(|(term, x)| (term, (site.rank(&x) + 3).saturating_sub(term.len()))).collect();
    let most = hidden.iter().filter(|(term, _)| term.contains("...")).map(|(_, count)| *count).max().unwrap_or(0);
    let spare: String = ('a'..='z').filter(|letter| !equation.contains(*letter)).take(most).collect();
    if spare.len() < most {
        return UNTOUCHED;
    }
    let spelt: Vec<_> =
        hidden.iter().map(|(term, count)| term.replace("...", &spare[most.saturating_sub(*count)..])).collect();
    // An axis of size 1 broadcasts under `...`, and not under a letter.
    let hidden_dims = hidden.iter().zip(op.inputs("Operands")).filter_map(|((term, count), x)| {
        Some(site.dims(&x).into_iter().skip(term.find("...")?).take(*count).rev().collect::<Vec<_>>())
    });
    let hidden_dims: Vec<_> = hidden_dims.collect();
    if hidden_dims.windows(2).any(|pair| pair[0].iter().zip(&pair[1]).any(|(a, b)| a != b && (*a == 1 || *b == 1))) {
        return UNTOUCHED;
    }
    site.emit(
        op.clone().with_attr("equation", format!("{}->{}", spelt.join(","), result.replace("...", &spare)).as_str()),
    );
    repaired("releases read the `...` of an `einsum` differently")
}
