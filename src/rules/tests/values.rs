//! Constants on their way between typed arrays and scalars.

use half::f16;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{case, decode, edited, findings_text, migrate, migrated, snapshot, with_op};
use crate::{
    Severity, Verdict,
    program::{
        DType, Op, Program, Scalar, Value,
        constant::{Constant, UNIFIED},
    },
};

fn constants(program: &Program) -> impl Iterator<Item = &Op> {
    program.ops().filter(|op| Constant::of(op).is_some())
}

/// The stamp and the constant ops, with one attribute to a line.
fn form(title: &str, bytes: &[u8]) -> String {
    let program = decode(bytes);
    let (version, op_version) = (program.version().unwrap_or(0), program.op_version("set_value"));
    let mut text = format!("{title}: version {version}, set_value version {op_version:?}\n");
    for op in constants(&program) {
        text += &format!("  {} of {}\n", op.kind(), Constant::of(op).unwrap().dtype());
        for attr in op.attrs().filter(|attr| attr.name.ends_with(b"values")) {
            text += &format!("    {}: {} = {}\n", attr.label(), attr.attr_type(), attr.value());
        }
    }
    text
}

/// The bits that the kernel would write.
fn kernel_bits(bytes: &[u8]) -> Vec<u64> {
    let bits = |dtype, value: Scalar| match dtype {
        DType::BOOL => value.to_bool().into(),
        DType::INT32 | DType::INT64 => value.to_i64().unwrap() as u64,
        DType::FLOAT64 => value.to_f64().to_bits(),
        _ => value.to_f32().to_bits().into(),
    };
    let program = decode(bytes);
    constants(&program)
        .filter_map(Constant::of)
        .flat_map(|it| it.values().map(move |value| bits(it.dtype(), value)))
        .collect()
}

#[test]
fn each_dtype_makes_both_round_trips() {
    for dtype in ["bool", "int32", "int64", "float16", "float32", "float64"] {
        let exported = case(&format!("values/sv_{dtype}_262"));
        let legacy = migrated(&exported, "2.4");
        let unified = migrated(&legacy, "2.6");
        let legacy_again = migrated(&unified, "2.4");
        let forms = [
            form("exported by 2.6", &exported),
            form("to legacy", &legacy),
            form("back to unified", &unified),
            form("and back to legacy", &legacy_again),
        ];
        snapshot(&format!("round_trip_{dtype}"), &forms.join("\n"));
        assert!(!kernel_bits(&exported).is_empty());
        assert_eq!(kernel_bits(&unified), kernel_bits(&exported), "{dtype}");
        assert_eq!(form("", &legacy_again), form("", &legacy), "{dtype}");
    }
}

#[test]
fn legacy_exports_make_the_round_trip() {
    for name in ["sv_bool_232", "sv_int32_202", "sv_int64_242", "sv_float16_242", "sv_float32_222", "av_bool_242"] {
        let exported = case(&format!("upgrade/{name}"));
        let unified = migrated(&exported, "3.0");
        let legacy = migrated(&unified, "2.4");
        let forms = [form("exported", &exported), form("to 3.0", &unified), form("back to legacy", &legacy)];
        snapshot(&format!("round_trip_from_{name}"), &forms.join("\n"));
        assert_eq!(kernel_bits(&legacy), kernel_bits(&exported), "{name}");
    }
}

#[test]
fn complex_constants_are_refused() {
    for name in ["sv_complex64_262", "sv_complex128_262", "av_complex64_331"] {
        let (report, output) = migrate(&case(&format!("values/{name}")), "2.4");
        assert_eq!((report.verdict(), output), (Verdict::Blocked, None));
        snapshot(&format!("refusal_{name}"), &findings_text(&report));
    }
}

#[test]
fn every_complex_constant_is_named_in_every_block() {
    let bytes = edited("values/sv_complex64_262", |program| {
        let op = constants(program).next().unwrap().clone();
        let inner = program.add_block(0);
        program.blocks[inner].ops.extend([op.clone(), op.with_kind("set_value_grad")]);
    });
    let (report, _) = migrate(&bytes, "2.4");
    let complex = report.findings.iter().filter(|finding| finding.rule.id() == "complex-constant");
    let places: Vec<_> =
        complex.map(|it| it.place.as_ref().map(|place| (place.block, place.op_index)).unwrap()).collect();
    assert_eq!(places, [(0, 1), (1, 0), (1, 1)]);
}

#[test]
fn a_file_that_mixes_both_forms_goes_either_way() {
    let legacy_op = constants(&decode(&migrated(&case("values/sv_float32_262"), "2.4"))).next().unwrap().clone();
    let mixed = edited("values/sv_float32_262", |program| program.blocks[0].ops.insert(1, legacy_op));
    for (to, holder) in [("2.4", "fp32_values"), ("2.6", UNIFIED)] {
        let output = migrated(&mixed, to);
        let program = decode(&output);
        let holders: Vec<_> = constants(&program).map(|op| Constant::of(op).unwrap().holder().unwrap()).collect();
        assert_eq!(holders, [holder; 2]);
        assert_eq!(kernel_bits(&output), kernel_bits(&mixed));
    }
}

#[test]
fn the_array_that_paddles_converter_picks_is_corrected() {
    let legacy = migrated(&case("values/sv_float32_262"), "2.4");
    let mut program = decode(&legacy);
    let op = program.blocks[0].ops.iter_mut().find(|op| op.kind() == "set_value").unwrap();
    let doubles: Vec<_> = Constant::of(op).unwrap().values().map(Scalar::to_f64).collect();
    *op = op.clone().with_attr("fp32_values", Vec::<f32>::new()).with_attr("fp64_values", doubles);
    for (to, severity) in [("2.4", Severity::Note), ("2.2", Severity::Repaired)] {
        let (report, output) = migrate(&program.encode(), to);
        assert_eq!(report.findings[0].severity, severity);
        let output = decode(&output.unwrap());
        assert_eq!(Constant::of(constants(&output).next().unwrap()).unwrap().holder(), Some("fp32_values"));
    }
}

#[test]
fn digits_that_paddles_converter_has_lost_are_not_passed_off() {
    let cut = with_op("downgrade/av_float64_300", "assign_value", |op| {
        let singles: Vec<_> = Constant::of(&op).unwrap().values().map(Scalar::to_f32).collect();
        op.without_attrs(&[UNIFIED]).with_attr("fp32_values", singles)
    });
    assert!(["2.4", "2.6", "3.3"].iter().all(|to| migrate(&cut, to).0.verdict() == Verdict::Blocked));
}

#[test]
fn an_edited_op_keeps_what_it_does_not_know() {
    let bytes = with_op("values/sv_int32_262", "set_value", |op| op.with_attr("op_namescope", "/kept/"));
    let program = decode(&migrated(&bytes, "2.4"));
    assert_eq!(constants(&program).next().unwrap().text("op_namescope").as_deref(), Some("/kept/"));
}

#[test]
fn a_real_number_that_no_integer_holds_is_refused() {
    let bytes = with_op("values/sv_int32_262", "set_value", |op| {
        op.with_attr("shape", vec![1i64]).with_attr(UNIFIED, Value::Scalars(vec![Scalar::Real(f64::NAN)]))
    });
    assert!(findings_text(&migrate(&bytes, "2.4").0).contains("NaN has no defined value as int32"));
}

fn constant() -> impl Strategy<Value = (&'static str, Vec<Scalar>)> {
    let list =
        |name, scalar: BoxedStrategy<Scalar>| prop::collection::vec(scalar, 1..9).prop_map(move |all| (name, all));
    let extreme = prop::sample::select(vec![i64::MIN, i64::MAX, (1 << 53) + 1]);
    prop_oneof![
        list("bool", any::<bool>().prop_map(Scalar::Bool).boxed()),
        list("int32", any::<i32>().prop_map(|value| Scalar::Int(value.into())).boxed()),
        list("int64", prop_oneof![any::<i64>(), extreme].prop_map(Scalar::Int).boxed()),
        list("float16", any::<u16>().prop_map(|bits| Scalar::Real(f16::from_bits(bits).into())).boxed()),
        list("float32", prop::num::f32::ANY.prop_map(|value| Scalar::Real(value.into())).boxed()),
        list("float64", prop::num::f64::ANY.prop_map(Scalar::Real).boxed()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Default::default() })]

    #[test]
    fn values_survive_both_directions((dtype, values) in constant()) {
        let unified = with_op(&format!("values/sv_{dtype}_262"), "set_value", |op| {
            op.with_attr("shape", vec![values.len() as i64]).with_attr(UNIFIED, values.clone())
        });
        let legacy = migrated(&unified, "2.4");
        prop_assert_eq!(kernel_bits(&legacy), kernel_bits(&unified));
        prop_assert_eq!(kernel_bits(&migrated(&legacy, "2.6")), kernel_bits(&unified));
        prop_assert_eq!(migrated(&legacy, "2.4"), legacy);
    }
}
