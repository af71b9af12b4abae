//! Constants of a dtype that the target's op cannot hold.

use crate::{
    engine::{On, Pattern, Site, Step, Term, UNTOUCHED, blocked, input, output, repaired},
    program::{
        DType, Op, Scalar, Var,
        constant::{self, Constant, UNIFIED},
    },
    report::Rule,
    rules::legalize::tools::gives_float64,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "constant-dtype",
    summary: "A constant has a dtype that the target's op cannot hold",
    explanation: "`assign_value` takes float64 from Paddle 2.6 and other dtypes than bool, int32, int64 and float32 from \
        3.0. `set_value` takes float16 from 2.4 and bfloat16 from 3.0. progmig builds such a constant in a dtype that \
        holds it exactly and casts it, or fills a float64 tensor through `set_value`.",
    advice: "use float32, float64, int32 or int64 for this constant",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Every, &constant::OPS, |site, op| match Constant::of(op) {
        // `complex-constant` has blocked it.
        Some(it) if it.dtype().is_complex() && it.holder().is_some() && site.release() < Release::V2_5 => UNTOUCHED,
        Some(constant) if op.kind() == "assign_value" => assign_value(site, op, constant),
        Some(constant) => set_value(site, op, constant),
        None => UNTOUCHED,
    })
    .proof("downgrade/av_float64_300")];

/// A dtype that every release takes and that holds each value of `dtype`.
fn carrier(dtype: DType) -> Option<DType> {
    match dtype {
        DType::FLOAT16 | DType::BFLOAT16 => Some(DType::FLOAT32),
        DType::INT8 | DType::UINT8 | DType::INT16 => Some(DType::INT32),
        _ => None,
    }
}

fn set_value(site: &mut Site, op: &Op, constant: Constant) -> Step {
    let (dtype, kind, release) = (constant.dtype(), op.kind(), site.release());
    let message = || format!("the `{kind}` of Paddle {release} does not take {dtype}");
    if dtype.is_complex() && release == Release::V2_4 {
        // The kernel is there and is chosen by the input. Only the attribute's list of dtypes lacks it.
        site.emit(op.clone().with_attr("dtype", DType::FLOAT32));
        return repaired(message());
    }
    let is_taken = match dtype {
        DType::FLOAT16 => release >= Release::V2_4,
        DType::BFLOAT16 => release >= Release::V3_0,
        _ => false,
    };
    let Some(wide) = carrier(dtype).filter(|_| !is_taken) else { return UNTOUCHED };
    if kind != "set_value" {
        return blocked(message());
    }
    let (x, out) = (site.cast(&input(op, "Input")?, wide)?, output(op, "Out")?);
    let mut widened = op.clone().with_attr("dtype", wide).with_input("Input", &x);
    if let Some(value) = op.input("ValueTensor") {
        widened = widened.with_input("ValueTensor", &site.cast(&value, wide)?);
    }
    if constant.holder().is_some_and(|holder| holder != UNIFIED) {
        widened = widened.with_scalars(UNIFIED, constant.values());
    }
    let result = site.produce(widened, wide, &site.dims(&out));
    let result = site.cast(&result, dtype)?;
    site.finish(&result, &out);
    repaired(message())
}

fn holds(release: Release, dtype: DType) -> bool {
    release.table().schema("assign_value").is_some_and(|schema| schema.cpu_kernels.contains(&dtype))
}

fn assign_value(site: &mut Site, op: &Op, constant: Constant) -> Step {
    let (dtype, release) = (constant.dtype(), site.release());
    if dtype == DType::FLOAT64 && constant.holder() == Some("fp32_values") {
        return blocked(
            "Paddle's own converter has cut this float64 constant to float32; migrate the file that it was given",
        );
    }
    let has_array = release >= Release::V3_0 || constant::ARRAYS[..5].iter().any(|(of, _)| *of == dtype);
    if holds(release, dtype) && has_array {
        return UNTOUCHED;
    }
    let (values, out) = (Vec::from_iter(constant.values()), output(op, "Out")?);
    let result = match site.target.tool() {
        Some(tool) if dtype == DType::FLOAT64 && !values.iter().all(is_single) => {
            // Exporters put such a constant, which is never used, in a loop's variables of any dtype.
            let is_placeholder = site.var(&out).and_then(Var::dtype) != Some(dtype);
            if !is_placeholder && gives_float64(site) {
                return blocked(format!("{tool} would cut this float64 constant to float32"));
            }
            let single = literal(site, &values, DType::FLOAT32, &constant.shape())?;
            if is_placeholder { single } else { site.cast(&single, dtype)? }
        }
        _ => literal(site, &values, dtype, &constant.shape())?,
    };
    site.finish(&result, &out);
    repaired(format!("the `assign_value` of Paddle {release} does not take {dtype}"))
}

fn is_single(value: &Scalar) -> bool {
    f64::from(value.to_f32()) == value.to_f64() || value.to_f64().is_nan()
}

/// Emits a constant in the unified form, which `constant-form` takes on from there.
fn literal(site: &mut Site, values: &[Scalar], dtype: DType, shape: &[i64]) -> Term {
    let mapped = |map: fn(Scalar) -> Scalar| values.iter().copied().map(map).collect::<Vec<_>>();
    match dtype {
        DType::COMPLEX64 | DType::COMPLEX128 => {
            let part = if dtype == DType::COMPLEX64 { DType::FLOAT32 } else { DType::FLOAT64 };
            let real = literal(site, &mapped(|value| Scalar::Real(value.to_complex().re)), part, shape)?;
            let imaginary = literal(site, &mapped(|value| Scalar::Real(value.to_complex().im)), part, shape)?;
            Ok(site.produce(Op::new("complex").with_input("X", &real).with_input("Y", &imaginary), dtype, shape))
        }
        DType::FLOAT64 if !holds(site.release(), dtype) && values.iter().all(is_single) => {
            let single = literal(site, values, DType::FLOAT32, shape)?;
            site.cast(&single, dtype)
        }
        DType::FLOAT64 if !holds(site.release(), dtype) => doubles(site, values, shape),
        _ => match carrier(dtype) {
            Some(wide) => {
                let wide = literal(site, values, wide, shape)?;
                site.cast(&wide, dtype)
            }
            None if holds(site.release(), dtype) => Ok(site.table(dtype, shape, values.iter().copied())),
            None => Err(format!("Paddle {} has no constants of {dtype}", site.release()).into()),
        },
    }
}

/// `set_value` has had an array for float64 from the start.
fn doubles(site: &mut Site, values: &[Scalar], shape: &[i64]) -> Term {
    let Some(&rows) = shape.first() else {
        return Ok(site.full(values.first().map_or(0.0, |value| value.to_f64()), DType::FLOAT64, shape));
    };
    let zeros = site.full(0.0, DType::FLOAT64, shape);
    let op = Op::new("set_value")
        .with_input("Input", &zeros)
        .with_attr("dtype", DType::FLOAT64)
        .with_attr("shape", shape.to_vec());
    let op = op.with_attr("axes", vec![0i64]).with_attr("starts", vec![0i64]).with_attr("ends", vec![rows]);
    let op = op.with_attr("steps", vec![1i64]).with_scalars(UNIFIED, values.iter().copied());
    let filled = site.produce(op, DType::FLOAT64, shape);
    // Its kernel turns -0.0 into 0.0.
    let is_negative_zero = |value: &Scalar| value.to_f64().to_bits() == (-0f64).to_bits();
    if !values.iter().any(is_negative_zero) {
        return Ok(filled);
    }
    let signs: Vec<_> =
        values.iter().map(|value| Scalar::Real(if is_negative_zero(value) { -1.0 } else { 1.0 })).collect();
    let signs = literal(site, &signs, DType::FLOAT64, shape)?;
    site.binary("elementwise_mul", &filled, &signs)
}
