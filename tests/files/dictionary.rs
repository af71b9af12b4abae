//! The character list of a recogniser.

use crate::common::Scratch;

const CONFIGURATION: &str = "\
Global:
  model_name: PP-OCRv5_mobile_rec
PostProcess:
  name: CTCLabelDecode
  character_dict:
  - \u{3000}
  - 一
  - '0'
  - 1
  - ''''
  - '\"'
  - '#'
  - '-'
  - '~'
  - y
  - \\
  - \"\\U0001F600\"
";
const CHARACTERS: &str = "\u{3000}\n一\n0\n1\n'\n\"\n#\n-\n~\ny\n\\\n😀\n";

fn recogniser(configuration: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    for name in ["inference.json", "inference.pdiparams"] {
        scratch.write(&format!("rec/{name}"), std::fs::read(format!("examples/resnet/{name}")).unwrap());
    }
    scratch.write("rec/inference.yml", configuration);
    scratch
}

#[test]
fn a_target_that_reads_no_configuration_gets_the_list_as_text() {
    let windows = format!("\u{feff}{}", CONFIGURATION.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for configuration in [CONFIGURATION.as_bytes(), windows.as_bytes(), &utf16] {
        for (to, input) in [("2.6", "rec"), ("lite-2.13", "rec/inference.json")] {
            let scratch = recogniser(configuration);
            scratch.run(&format!("--to {to} {input} -o out/")).assert(0, "dict.txt lists the 12 characters");
            assert_eq!(scratch.tree("out")["dict.txt"], CHARACTERS.as_bytes());
            assert_eq!(scratch.tree("out")["inference.yml"], configuration);
        }
    }
}

#[test]
fn nothing_is_added_for_paddle_3_or_without_a_list() {
    let mapping = "PostProcess:\n  character_dict:\n    vocab: [a, b]\n";
    for (configuration, to) in [(CONFIGURATION, "3.0"), ("PostProcess:\n  name: DB\n", "2.6"), (mapping, "2.6")] {
        let scratch = recogniser(configuration);
        scratch.run(&format!("--to {to} rec -o out/")).assert(0, "wrote");
        assert!(!scratch.tree("out").contains_key("dict.txt"));
    }
}

#[test]
fn a_list_of_the_input_stays_and_a_difference_is_said() {
    for (own, differs) in [("a\nb\n".to_owned(), true), (CHARACTERS.replace('\n', "\r\n"), false)] {
        let scratch = recogniser(CONFIGURATION);
        scratch.write("rec/dict.txt", &own);
        let ran = scratch.run("--to 2.6 rec -o out/");
        assert_eq!((ran.code, ran.stderr.contains("does not list the 12 characters")), (0, differs));
        assert_eq!(scratch.tree("out")["dict.txt"], own.as_bytes());
    }
}

#[test]
fn a_list_that_cannot_be_read_is_an_error_and_nothing_is_written() {
    for list in ["  - 'a\n  - b\n", "  - \"a\\nb\"\n", "  - [a]\n"] {
        let scratch = recogniser(format!("PostProcess:\n  character_dict:\n{list}"));
        scratch.run("--to 2.6 rec -o out/").assert(2, "cannot read the characters in");
        assert!(!scratch.path("out").exists());
    }
}
