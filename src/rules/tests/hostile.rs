//! Programs that parse and make no sense must get findings, never a panic.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::{
    case,
    cases::{RELEASES, names},
    decode, findings_text, migrate, migrated, target, with_op,
};
use crate::{
    Model, Options,
    program::{AttrType, DType, Scalar, Value},
};

fn extreme() -> impl Strategy<Value = i64> {
    prop::sample::select(vec![i64::MIN, i32::MIN.into(), -7, -1, 0, 1, 5, i32::MAX.into(), i64::MAX])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_shape_or_attribute_makes_a_rule_panic(
        name in prop::sample::select([names("sweep"), names("downgrade").into_iter().filter(|name| !name.contains("net_")).collect()].concat()),
        release in prop::sample::select(&RELEASES[..]),
        edits in prop::collection::vec((0..3, any::<Index>(), any::<Index>(), prop::collection::vec(extreme(), 0..6)), 1..5),
    ) {
        let mut program = decode(&case(&name));
        let block = &mut program.blocks[0];
        for (what, first, second, numbers) in edits {
            if what == 0 {
                let var = first.get(block.vars()).clone();
                block.declare(var.clone().with_tensor(var.dtype().unwrap_or(DType::INT64), &numbers));
                continue;
            }
            let op = first.get_mut(&mut block.ops);
            let attrs: Vec<_> = op.attrs().map(|attr| (attr.label(), attr.attr_type())).collect();
            let slots: Vec<_> = op.input_slots().map(|slot| slot.name.to_vec()).collect();
            if what == 1 && !attrs.is_empty() {
                let (attr, attr_type) = second.get(&attrs);
                let count = if matches!(*attr_type, AttrType::INT | AttrType::LONG | AttrType::FLOAT) { 1 } else { 6 };
                let scalars = Value::Scalars(numbers.iter().take(count).map(|number| Scalar::Int(*number)).collect());
                *op = op.clone().with_attr(attr, scalars.rounded_to(*attr_type).unwrap_or(Value::Longs(numbers)));
            } else if !slots.is_empty() {
                *op = op.clone().without_input(second.get(&slots));
            }
        }
        if let Ok(model) = Model::from_bytes(program.encode()) {
            let migration = model.migrate(target(release), &Options::default()).unwrap();
            prop_assert!(migration.output().is_none_or(|output| Model::from_bytes(output).is_ok()));
        }
    }
}

#[test]
fn of_an_attribute_that_stands_twice_only_the_later_is_migrated() {
    let name = "values/sv_float32_262";
    let shape_of = |bytes: &[u8]| decode(bytes).ops().find(|op| op.kind() == "set_value").unwrap().ints("shape");
    for overruled in [Value::Int(500), Value::Float64(500.0), Value::Var("x".into())] {
        let mut twice = with_op(name, "set_value", |op| {
            let shape = op.value("shape").unwrap();
            op.with_attr("shape", overruled).with_attr("SHAPE", shape)
        });
        let at = twice.windows(5).position(|text| text == b"SHAPE").unwrap();
        twice[at..at + 5].make_ascii_lowercase();
        assert!(findings_text(&migrate(&twice, "2.3").0).contains("`set_value` has `shape` twice"));
        let output = migrated(&twice, "2.3");
        assert_eq!(shape_of(&output), shape_of(&case(name)));
        assert!(decode(&output).ops().all(|op| op.overruled_attrs().is_empty()));
    }
}
