//! Paddle 3 runs an op in place when its operand has no other reader. It does not see that the plain copy of a oneDNN
//! result shares that result's memory, and so overwrites what other ops have yet to read.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet, fast::FixedState};

use super::{counterpart::Counterpart, signature::Signature};
use crate::{
    engine::{Done, On, Pattern, Site},
    program::{DType, Name, Op},
    rules::legalize::onednn,
};

pub(super) const ROW: Pattern =
    Pattern::fault(&onednn::RULE, On::Where(onednn::is_on), &[], "would overwrite a oneDNN result that is read again")
        .rewrite(copy_first)
        .proof("predictors/two_readers_331_json");

/// The ops that Paddle 3.3 has a oneDNN kernel of, and `hard_sigmoid`, which it fuses into some of those.
#[rustfmt::skip]
const ON_ONEDNN: &[&str] = &[
    "abs", "batch_norm", "bilinear_interp_v2", "cast", "clip", "concat", "conv2d", "conv2d_transpose", "conv3d",
    "depthwise_conv2d", "elementwise_add", "elementwise_div", "elementwise_mul", "elementwise_sub", "elu", "exp",
    "expand_v2", "fill_constant", "flatten_contiguous_range", "gelu", "hard_sigmoid", "hard_swish", "layer_norm",
    "leaky_relu", "linear_v2", "log_softmax", "matmul_v2", "mish", "nearest_interp_v2", "pad", "pad3d", "pool2d",
    "prelu", "reduce_max", "reduce_mean", "reduce_min", "reduce_sum", "relu", "relu6", "reshape2", "round", "scale",
    "shuffle_channel", "sigmoid", "slice", "softmax", "softplus", "split", "sqrt", "squeeze2", "stack", "sum", "swish",
    "tanh", "transpose2",
];

/// In place, these change no element, but hand the same memory on.
const VIEWS: [&str; 2] = ["assign", "unsqueeze2"];

/// The variables that several ops read, once Paddle has merged the ops that are alike.
struct Shared(HashSet<Name>);

impl Shared {
    fn of(site: &mut Site) -> Self {
        let (hasher, mut values, mut readers) =
            (FixedState::default(), HashMap::default(), HashMap::<_, HashSet<_>>::default());
        for op in site.program.ops() {
            let operands = Vec::from_iter(op.reads().map(|name| *values.entry(name).or_insert(hasher.hash_one(name))));
            let attrs = Vec::from_iter(op.attrs().map(|attr| attr.value().to_string()));
            let is_unique = op.origin.is_none() || op.kind() == "feed";
            let computation = hasher.hash_one((op.kind(), &operands, attrs, op.writes().next().filter(|_| is_unique)));
            operands.into_iter().for_each(|operand| _ = readers.entry(operand).or_default().insert(computation));
            for (position, name) in op.writes().enumerate() {
                values.entry(name).or_insert(hasher.hash_one((computation, position)));
            }
        }
        let shared = values.into_iter().filter(|(_, value)| readers.get(value).is_some_and(|all| all.len() > 1));
        Self(shared.map(|(name, _)| name.into()).collect())
    }
}

/// The slot that the op would overwrite, if it ran in place on a plain kernel.
fn overwritten(site: &Site, op: &Op) -> Option<&'static str> {
    let is_plain = !VIEWS.contains(&op.kind()) && (op.kind() == "hard_sigmoid" || !ON_ONEDNN.contains(&op.kind()));
    let counterpart = Counterpart::behind(op.kind(), &op.origin.as_ref().filter(|_| is_plain)?.kind)?;
    let in_place = Signature::of(&format!("{}_", counterpart.base), site.release())?;
    Some(counterpart.input(in_place.operands().nth(in_place.overwrites().next()?.1)?))
}

fn copy_first(site: &mut Site, op: &Op) -> Done {
    let Some((slot, x)) = overwritten(site, op).and_then(|slot| Some((slot, op.input(slot)?))) else { return Ok(()) };
    // An op that the model itself runs in place is meant to overwrite.
    let is_meant = !op.is_stand_in && op.origin.as_ref().is_some_and(|origin| origin.kind.ends_with('_'));
    if is_meant || site.tensor_dtype(x.as_bytes()) != Some(DType::FLOAT32) || site.rank(&x) == 0 {
        return Ok(());
    }
    let shared = site.once(Shared::of);
    let viewed = |name: &Name| site.writer(name).filter(|writer| VIEWS.contains(&writer.kind()))?.input("X");
    let chain = Vec::from_iter(std::iter::successors(Some(x.clone()), viewed).take(16));
    let is_onednn = chain.last().and_then(|name| site.writer(name)).is_some_and(|it| ON_ONEDNN.contains(&it.kind()));
    // The ops of a repair read their operands more than once, and are not counted.
    if !is_onednn || !op.is_stand_in && !chain.iter().any(|name| shared.0.contains(name)) {
        return Ok(());
    }
    // An `assign` would itself run in place.
    let copy = site.apply(Op::new("tile").with_attr("repeat_times", vec![1]), &x)?;
    site.replace_with(op.clone().with_input(slot, &copy))
}
