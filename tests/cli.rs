//! The command line, on single program files.

mod common;

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use common::{Scratch, replaced, snapshot};
use serde_json::json;

fn case(name: &str) -> Vec<u8> {
    fs::read(format!("tests/cases/{name}/model.pdmodel")).unwrap()
}

/// A folder that holds a case as `model.pdmodel`.
fn holding(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("model.pdmodel", case(name));
    scratch
}

fn files(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path("")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn transcript(scratch: &Scratch, line: &str) -> String {
    let ran = scratch.run(line);
    format!("$ progmig {line}\n{}--- stderr\n{}--- exit {}\n", ran.stdout, ran.stderr, ran.code)
}

#[test]
fn the_named_flags_are_targets() {
    let scratch = holding("values/sv_float32_262");
    snapshot("cli_migrate", &transcript(&scratch, "--to-legacy model.pdmodel -o legacy.pdmodel"));
    scratch.run("--to 2.4.2 model.pdmodel -o same.pdmodel").assert(0, "for 2.4");
    scratch.run("--to-unified legacy.pdmodel -o unified.pdmodel").assert(0, "for 2.6");
    let read = |name| fs::read(scratch.path(name)).unwrap();
    assert_eq!(read("legacy.pdmodel"), read("same.pdmodel"));
    assert_ne!(read("legacy.pdmodel"), read("model.pdmodel"));
    scratch.run("check legacy.pdmodel --target 2.4").assert(0, "works as it is");
    scratch.run("check unified.pdmodel --target 2.4").assert(1, "needs migration");
}

#[test]
fn with_nothing_to_do_the_output_is_the_input() {
    let scratch = holding("sweep/conv2d_transpose_262");
    scratch.run("--to-legacy model.pdmodel -o out.pdmodel").assert(0, "nothing to change");
    assert_eq!(fs::read(scratch.path("out.pdmodel")).unwrap(), case("sweep/conv2d_transpose_262"));
}

#[test]
fn a_refusal_leaves_everything_as_it_was() {
    let scratch = holding("values/sv_complex64_262");
    scratch.write("old.pdmodel", "an earlier output");
    snapshot("cli_refusal", &transcript(&scratch, "--to-legacy model.pdmodel -o old.pdmodel"));
    scratch.run("--to-legacy model.pdmodel -o new.pdmodel").assert(1, "Invalid data type `complex64`");
    scratch.run("--to-legacy model.pdmodel --in-place").assert(1, "nothing was written");
    scratch.run("--to-legacy model.pdmodel --dry-run --format json").assert(1, "\"nearest_target\": \"2.5\"");
    scratch.run("--to-legacy model.pdmodel -o new.pdmodel --allow complex-constant").assert(2, "cannot be allowed");
    assert_eq!(files(&scratch), ["model.pdmodel", "old.pdmodel"]);
    assert_eq!(fs::read_to_string(scratch.path("old.pdmodel")).unwrap(), "an earlier output");
    assert_eq!(fs::read(scratch.path("model.pdmodel")).unwrap(), case("values/sv_complex64_262"));
}

#[test]
fn a_dry_run_writes_nothing() {
    let scratch = holding("values/sv_float32_262");
    scratch.run("--to-legacy model.pdmodel --dry-run -o out.pdmodel").assert(0, "can be migrated");
    assert_eq!(files(&scratch), ["model.pdmodel"]);
}

#[cfg(unix)]
#[test]
fn in_place_keeps_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let scratch = holding("values/sv_float32_262");
    fs::set_permissions(scratch.path("model.pdmodel"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("model.pdmodel", scratch.path("link.pdmodel")).unwrap();
    scratch.run("--to-legacy link.pdmodel --in-place").assert(0, "1 repair");
    assert!(scratch.path("link.pdmodel").is_symlink());
    assert_eq!(fs::metadata(scratch.path("model.pdmodel")).unwrap().permissions().mode() & 0o777, 0o640);
    scratch.run("check model.pdmodel --target 2.4").assert(0, "works as it is");
    assert_eq!(files(&scratch), ["link.pdmodel", "model.pdmodel"]);
    symlink("new.pdmodel", scratch.path("dangling.pdmodel")).unwrap();
    scratch.run("--to-unified model.pdmodel -o dangling.pdmodel").assert(0, "wrote");
    assert!(scratch.path("dangling.pdmodel").is_symlink() && scratch.path("new.pdmodel").is_file());
}

#[test]
fn a_model_goes_through_a_pipe() {
    let scratch = holding("values/sv_float32_262");
    scratch.run("--to-legacy model.pdmodel -o out.pdmodel").assert(0, "wrote");
    let mut command = Command::new(env!("CARGO_BIN_EXE_progmig"));
    let command =
        command.args(["--to-legacy", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(&case("values/sv_float32_262")).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stdout, fs::read(scratch.path("out.pdmodel")).unwrap());
}

#[test]
fn bad_usage_says_what_to_do() {
    let scratch = holding("values/sv_float32_262");
    for (line, words) in [
        ("--to-legacy model.pdmodel", "-o OUT"),
        ("--to 1.8 model.pdmodel -o out", "2.2, 2.3"),
        ("--to-legacy --to-unified model.pdmodel -o out", "cannot be used with"),
        ("--to-legacy model.pdmodel -o ./model.pdmodel", "--in-place"),
        ("--to-legacy model.pdmodel -o nowhere/out.pdmodel", "folder does not exist"),
        ("--to-legacy missing.pdmodel -o out", "missing.pdmodel"),
        ("--to-legacy - -o out/", "name a file"),
        ("chek model.pdmodel --target 2.4", "'check'"),
        ("check model.pdmodel", "--target"),
        ("check model.pdmodel --target 2.4 --allow no-such-rule", "progmig explain"),
    ] {
        scratch.run(line).assert(2, words);
    }
    assert_eq!(files(&scratch), ["model.pdmodel"]);
}

#[test]
fn each_damaged_file_is_named_for_what_it_is() {
    let scratch = Scratch::new();
    for path in fs::read_dir("tests/damaged").unwrap().map(|entry| entry.unwrap().path()) {
        scratch.write(path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
    }
    let model = case("values/sv_float32_262");
    scratch.write("pickle.pdmodel", b"\x80\x04\x95\x05\0\0\0\0\0\0\0}\x94.");
    scratch.write("lite.pdmodel", b"\x02\0v2.13-rc\0\0\0\0\0\0\0\0\x10\x02\0\0\0\0\0\0");
    scratch.write("onnx.pdmodel", b"\x08\x08\x12\x07pytorch\x3a\x02\x12\x00");
    scratch.write("huge_length.pdmodel", b"\x0a\xff\xff\xff\xff\xff\xff\xff\x7f\x08");
    scratch.write("saved_as_text.pdmodel", String::from_utf8_lossy(&model).as_bytes());
    scratch.write("with_bom.pdmodel", [b"\xef\xbb\xbf", &model[..]].concat());
    scratch.write("with_crlf.pdmodel", model.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]));
    // It is sparse, so it takes no room, and reading it would take a while.
    fs::File::create(scratch.path("past_the_limit.pdmodel")).unwrap().set_len(1 << 31).unwrap();
    let damaged = files(&scratch);
    let message = |name: &String| {
        let ran = scratch.run(&format!("--to-legacy {name} -o out.pdmodel"));
        ran.assert(2, name);
        ran.stderr
    };
    snapshot("cli_damaged", &damaged.iter().map(message).collect::<String>());
    assert_eq!(files(&scratch), damaged);
}

#[test]
fn check_gives_three_verdicts_and_a_matrix() {
    let scratch = holding("downgrade/op_i0_262");
    scratch.write("bert.pdmodel", case("downgrade/net_bert_262"));
    snapshot("cli_check", &transcript(&scratch, "check model.pdmodel bert.pdmodel --target 2.4 2.6"));
    scratch.run("check --target 2.6,3.0 model.pdmodel").assert(0, "works as it is");
}

#[test]
fn the_command_that_check_suggests_works() {
    let scratch = holding("downgrade/net_swin_262");
    let advice = scratch.run("check model.pdmodel --target 2.3").stdout;
    assert!(advice.contains(" more\n"), "{advice}");
    let line = advice.rsplit('`').nth(1).unwrap().strip_prefix("progmig ").unwrap();
    scratch.run(line).assert(0, "wrote");
    scratch.run(&format!("check {} --target 2.3", line.rsplit(' ').next().unwrap())).assert(0, "works as it is");
}

#[test]
fn a_named_producer_never_overrules_a_sound_stamp() {
    let scratch = holding("downgrade/floordiv_neg_262");
    scratch.run("check model.pdmodel --target 2.4 --from 2.4").assert(1, "so it is not taken to be from 2.4");
}

#[test]
fn completions_offer_targets_and_rules() {
    let script = Scratch::new().run("completions bash").stdout;
    assert!(script.contains("lite-2.13 ") && script.contains(" unknown-op "));
}

#[test]
fn a_custom_op_is_named_and_can_be_allowed() {
    let scratch = Scratch::new();
    scratch
        .write("model.pdmodel", replaced(&case("downgrade/op_cummax_262"), b"\x1a\x06cummax", b"\x1a\x06my\n\x1b[m"));
    let ran = scratch.run("check model.pdmodel --target 2.6");
    ran.assert(1, "`my\\n\\u{1b}[m`");
    assert!(!ran.stdout.contains('\x1b'));
    scratch.run("check model.pdmodel --target 2.6 --allow unknown-op").assert(0, "allowed[unknown-op]");
}

#[test]
fn json_reports_keep_their_keys() {
    let scratch = holding("downgrade/op_i0_262");
    let ran = scratch.run("check model.pdmodel missing.pdmodel --target 2.4 --format json");
    assert_eq!(ran.code, 2);
    let models = &ran.json()["models"];
    let by_path = |path| models.as_array().unwrap().iter().find(|model| model["path"] == path).unwrap();
    assert!(by_path("missing.pdmodel")["error"].is_string());
    let finding = json!({
        "rule": "unknown-op",
        "severity": "blocking",
        "message": "Paddle 2.4 has no op `i0`, which came in 2.5",
        "place": {"block": 0, "op_index": 1, "op_type": "i0", "writes": "i0_0.tmp_0"},
    });
    let report = json!({"target": "2.4", "producer": "2.6", "verdict": "blocked", "nearest_target": "2.5", "lifted_by": [], "findings": [finding]});
    assert_eq!(by_path("model.pdmodel")["targets"], json!([report]));
}

#[test]
fn inspect_targets_and_explain_describe() {
    let scratch = holding("downgrade/sv_while_262");
    snapshot("cli_inspect", &transcript(&scratch, "inspect model.pdmodel"));
    let summary = scratch.run("inspect model.pdmodel --format json").json();
    assert_eq!((&summary["producer"], &summary["op_counts"]["while"]), (&json!("2.6"), &json!(1)));
    scratch.run("targets").assert(0, "Paddle 2.4.2");
    assert!(
        ["2.4", "2.5"].map(|it| scratch.run(&format!("targets {it}")).stdout.contains("\nindex_put\n"))
            == [false, true]
    );
    scratch.run("explain").assert(0, "zero-dim");
    scratch.run("explain floor-division").assert(0, "-7 // 2");
}
