//! A run that is told to stop leaves nothing behind.

use std::{
    fs,
    os::unix::process::ExitStatusExt,
    process::{Command, Stdio},
};

use crate::support::*;

/// The stand-in for Python sends the signal, so it arrives while an archive is unpacked and a child is running.
#[test]
fn temporary_folders_and_python_go_with_the_process() {
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let scratch = scratch_with(&[("m.tar", tar(&[("m.pdmodel".into(), repairable())], b""))]);
        let python = format!("#!/bin/sh\necho $$ > pid\nls -A tmp > seen\nkill -{name} $PPID\nexec sleep 60");
        assert!(shell(&scratch, &format!("mkdir tmp; echo '{python}' > python; chmod +x python")).status.success());
        let mut command = Command::new(env!("CARGO_BIN_EXE_progmig"));
        command.args(["run", "m.tar", "--python", "./python"]).env("TMPDIR", scratch.path("tmp")).stderr(Stdio::null());
        assert_eq!(command.current_dir(scratch.path("")).status().unwrap().signal(), Some(number));
        assert_eq!(fs::read_to_string(scratch.path("seen")).unwrap().lines().count(), 2);
        assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
        assert!(!shell(&scratch, "kill -0 $(cat pid)").status.success());
    }
}

#[test]
fn an_output_is_whole_or_absent() {
    let pictures = (0..500).map(|index| (format!("m/pictures/{index}"), vec![0; 4096]));
    let scratch = scratch_with(&[download("m"), pictures.collect()].concat());
    let script = r#""$0" --to 2.4 m -o out & until compgen -G '.progmig-*' || ! kill -0 $!; do :; done; kill $!; wait"#;
    shell(&scratch, script);
    let left: Vec<_> = names(&scratch.path("")).into_iter().filter(|name| !name.starts_with("m/")).collect();
    assert!(left.iter().all(|name| name.starts_with("out/")) && [0, 504].contains(&left.len()), "{left:?}");
}

#[test]
fn a_lone_program_is_whole_or_absent() {
    // An unknown field, which is copied, makes the write last.
    let mut program = [repairable(), vec![15 << 3 | 2]].concat();
    prost::encode_length_delimiter(8 << 20, &mut program).unwrap();
    program.resize(program.len() + (8 << 20), 0);
    let scratch = scratch_with(&[("m.pdmodel", program.clone())]);
    let script =
        r#""$0" --to 2.6 m.pdmodel -o out & until compgen -G '.progmig-*' || ! kill -0 $!; do :; done; kill $!; wait"#;
    shell(&scratch, script);
    assert!(scratch.tree("").into_iter().all(|(name, bytes)| !name.starts_with('.') && bytes == program));
}
