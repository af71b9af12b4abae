//! The weights beside a program.

use progmig::Rule;

use crate::{
    common::{Scratch, fixture, read, replaced, snapshot, tree},
    support::*,
};

#[test]
fn weights_are_held_against_the_program() {
    let whole = pdiparams();
    let beside = [
        ("sound/m.pdiparams", whole.clone()),
        ("cut/m.pdiparams", whole[..whole.len() - 4].to_vec()),
        ("doubled/m.pdiparams", whole.repeat(2)),
        ("empty/m.pdiparams", Vec::new()),
        ("foreign/m.pdiparams", read("paddle_combined/2.4.2/dtypes.pdiparams")),
        ("pointer/m.pdiparams", POINTER.into()),
        ("absent/m.yml", Vec::new()),
        ("checkpoint/m.pdparams", Vec::new()),
        ("removed/m.pdiparams.REMOVED.git-id", Vec::new()),
        ("split/m_1.pdiparams", whole[..100].to_vec()),
    ];
    let scratch = scratch_with(&beside);
    beside.iter().for_each(|(name, _)| {
        drop(scratch.write(&format!("{}/m.pdmodel", name.split('/').next().unwrap()), pdmodel()))
    });
    let ran = scratch.run("check . --target 2.4");
    assert_eq!(ran.code, 1);
    snapshot("weights_checked", &ran.stdout);
    for rule in Rule::all().filter(|rule| rule.id().starts_with("weights-")) {
        assert!(ran.stdout.contains(&format!("[{}]", rule.id())), "no case fires {}", rule.id());
    }
    assert_eq!(scratch.run("check sound --target 2.4").stdout, "sound/m.pdmodel on 2.4: works as it is\n");
    scratch.run("check absent/m.pdmodel --target 2.4").assert(0, "info[weights-missing]");
    scratch.run("check pointer --target 2.4 --allow weights-pointer").assert(0, "allowed[weights-pointer]");
    scratch.run("inspect cut").assert(0, "weights   m.pdiparams: weight");
    fails_cleanly(&scratch, "--to 2.6 cut -o out", 1, "error[weights-mismatch]");
    fails_cleanly(&scratch, "--to 2.6 cut/m.pdmodel -o alone.pdmodel", 1, "error[weights-mismatch]");
    fails_cleanly(&scratch, "--to 2.6 pointer -o out", 1, "error[weights-pointer]");
    scratch.run("--to 2.6 pointer/m.pdmodel -o alone.pdmodel").assert(0, "allowed[weights-pointer]");
}

#[test]
fn weights_that_an_earlier_export_left_block_a_program_without_any() {
    let scratch = scratch_with(&[("m.pdmodel", repairable()), ("m.pdiparams", Vec::new())]);
    scratch.run("check m.pdmodel --target 2.6").assert(0, "works as it is");
    scratch.write("m.pdiparams", read("pairs/equal/a.pdiparams"));
    scratch.run("check m.pdmodel --target 2.6").assert(1, "m.pdiparams: the program has no weights");
    fails_cleanly(&scratch, "--to 2.4 m.pdmodel -o out/", 1, "error[weights-mismatch]");
}

#[test]
fn a_record_of_another_shape_is_named() {
    let (scratch, mut weights) = (Scratch::new(), read("pairs/transposed/b.pdiparams"));
    scratch.write("a.pdmodel", read("pairs/transposed/a.pdmodel"));
    scratch.write("a.pdiparams", &weights);
    scratch.run("check a --target 2.6").assert(1, "but the program says float32");
    weights = read("pairs/dtype_narrowed/b.pdiparams");
    scratch.write("a.pdmodel", read("pairs/dtype_narrowed/a.pdmodel"));
    scratch.write("a.pdiparams", &weights);
    scratch.run("check a --target 2.6").assert(1, "but the program says float");
}

fn holding(layout: &str) -> Scratch {
    let files = tree(&fixture("../layouts").join(layout)).into_iter();
    scratch_with(&Vec::from_iter(files.map(|(name, bytes)| (format!("m/{name}"), bytes))))
}

#[test]
fn json_with_a_file_for_each_weight_becomes_a_folder_that_paddle_2_loads() {
    let scratch = holding("file_per_weight");
    let expected: Vec<_> = names(&scratch.path("m")).iter().map(|name| name.replace(".json", "")).collect();
    for (input, output) in [("m", "a"), ("m/__model__.json", "b")] {
        scratch.run(&format!("--to 2.6 {input} -o {output}/")).assert(0, "wrote");
        assert_eq!(names(&scratch.path(output)), expected);
        assert_eq!(
            scratch.run(&format!("check {output} -t 2.6")).stdout,
            format!("{output}/__model__ on 2.6: works as it is\n")
        );
    }
    scratch.run("tensors m").assert(0, "8 tensors");
    fails_cleanly(&scratch, "--to 2.6 m/__model__.json -o m/__model__.pdmodel", 2, "its name must be __model__");
    std::fs::remove_file(scratch.path("m/linear_0.b_0")).unwrap();
    fails_cleanly(&scratch, "--to 2.6 m -o c", 1, "weight `linear_0.b_0`");
}

#[test]
fn quantised_weights_may_differ_from_their_declaration_and_others_may_not() {
    for layout in ["quantised_in_training", "quantised_after_training"] {
        let scratch = holding(layout);
        scratch.run("--to 2.6 m -o out").assert(0, "wrote");
        scratch.run("tensors out").assert(0, "int8 [144, 5]");
        let program = scratch.tree("m").remove("model.pdmodel").unwrap();
        let count = program.windows(19).filter(|it| it == b"\x1a\x11dequantize_linear").count();
        let plain =
            (0..count).fold(program, |it, _| replaced(&it, b"\x1a\x11dequantize_linear", b"\x1a\x11does_not_quantize"));
        scratch.write("m/model.pdmodel", plain);
        scratch.run("check m --target 2.6").assert(1, "it is int8 [144, 5], but the program says float32");
    }
}
