//! What the name of an output asks for.

use std::path::{self, Path};

use progmig::{Bundle, Options, Rule, Target};

use crate::cli::input::is_stream;

pub fn names_folder(path: &Path) -> bool {
    !is_stream(path) && (path.is_dir() || path.to_string_lossy().ends_with(path::is_separator))
}

/// `NAME.json` asks for JSON, if the target reads it.
pub fn options_for(output: Option<&Path>, target: Target, options: Options) -> Options {
    let is_json = |output: &Path| output.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let names_json = output.is_some_and(|output| is_json(output) && !names_folder(output));
    if names_json && target.reads_json() { options.as_json() } else { options }
}

/// A program file gives a program file, and anything else a folder, unless the output's name says otherwise.
pub fn wants_whole(bundle: &Bundle, output: Option<&Path>) -> bool {
    let name = output.and_then(Path::file_name).unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match output {
        Some(output) if names_folder(output) => true,
        Some(_) if [".zip", ".tar", ".tar.gz", ".tgz"].iter().any(|it| name.ends_with(it)) => true,
        Some(_) if [".pdmodel", ".json", "__model__"].iter().any(|it| name.ends_with(it)) || name == "-" => false,
        _ => !bundle.is_file(),
    }
}

/// A program is written without its weights, which can still be fetched afterwards.
pub fn for_program_alone(options: Options) -> Options {
    Rule::named("weights-pointer").into_iter().fold(options, Options::allow)
}

/// A note, if a `.pdmodel` now lies beside a JSON program of its stem.
pub fn beside_json(written: &Path) -> Vec<String> {
    let json = written.with_extension("json");
    let note = || {
        format!(
            "{} lies beside it, and PaddleOCR 2.10 loads that instead and crashes; deploy without the JSON, or write a \
             folder with -o FOLDER/",
            json.display()
        )
    };
    Vec::from_iter((written.extension().is_some_and(|suffix| suffix == "pdmodel") && json.is_file()).then(note))
}
