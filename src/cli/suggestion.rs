//! The command that would migrate a model, ready to be pasted into a shell.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use progmig::{Report, Verdict, report::printable};

/// Where a model was found.
pub struct Origin {
    pub program: PathBuf,
    /// What to name to migrate it with its weights.
    pub whole: PathBuf,
}

/// `choices` are the flags that the migration needs as well. Without an `origin`, it reads standard input.
pub fn command(report: &Report, choices: &str, origin: Option<&Origin>, is_json: bool) -> String {
    command_with_suffix(report, choices, origin, is_json, "")
}

/// The command that gives JSON, for a report on a `.pdmodel` that stays one although its target has loaders of JSON.
pub fn for_json(report: &Report, choices: &str, origin: Option<&Origin>) -> Option<String> {
    let is_left = report.findings.iter().any(|finding| finding.rule.id() == "pdmodel-loaders");
    (is_left && report.verdict() != Verdict::Blocked)
        .then(|| command_with_suffix(report, &format!("{choices} --as json"), origin, true, "-json"))
}

fn command_with_suffix(report: &Report, choices: &str, origin: Option<&Origin>, is_json: bool, suffix: &str) -> String {
    let target = report.target;
    let Some(Origin { program, whole }) = origin else {
        return format!("progmig --to {target}{choices} - > OUT");
    };
    // A folder is not written without weights.
    let ending = match report.findings.iter().any(|finding| finding.rule.id() == "weights-missing") {
        true if is_json && target.reads_json() => ".json",
        true => ".pdmodel",
        false => "/",
    };
    let mut output = name_of(program);
    output.push(format!("-{target}{suffix}{ending}"));
    format!("progmig --to {target}{choices} {} -o {}", word(whole.as_os_str()), word(&output))
}

/// Most programs have one of a few names, and only their folder or archive tells them apart.
fn name_of(program: &Path) -> OsString {
    let is_one_of = |name: &OsStr, list: &[&str]| list.iter().any(|usual| name.eq_ignore_ascii_case(usual));
    let own = program.file_stem().filter(|stem| !is_one_of(stem, &["inference", "model", "__model__"]));
    let mut name = PathBuf::from(own.or_else(|| program.parent()?.file_name()).unwrap_or("model".as_ref()));
    while name.extension().is_some_and(|suffix| is_one_of(suffix, &["tar", "gz", "tgz", "zip"])) {
        name.set_extension("");
    }
    name.into()
}

/// A flag with its value, after a space.
pub fn flag(name: &str, value: &str) -> String {
    // `shlex` would quote the `=` and the commas, which mean nothing to a shell here.
    let is_plain = !value.is_empty() && value.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.,=/@".contains(&it));
    let written = if is_plain { value.to_owned() } else { quoted("", value.as_ref()) };
    format!(" --{name}{}{written}", if value.starts_with('-') { '=' } else { ' ' })
}

fn word(path: &OsStr) -> String {
    quoted(if path.as_encoded_bytes().starts_with(b"-") { "./" } else { "" }, path)
}

fn quoted(start: &str, path: &OsStr) -> String {
    // A backtick would seem to end the suggestion.
    let plain = path.to_str().filter(|text| printable(text) == *text && !text.contains('`'));
    // cmd knows no single quotes, and no shell of Windows escapes with a backslash.
    if let Some(text) = plain.filter(|text| cfg!(windows) && !text.contains(['"', '$'])) {
        let is_bare = text.chars().all(|it| it.is_alphanumeric() || "_-./:".contains(it));
        return if is_bare { format!("{start}{text}") } else { format!("\"{start}{}\"", text.trim_end_matches('\\')) };
    }
    match plain.and_then(|text| shlex::try_quote(&format!("{start}{text}")).ok().map(String::from)) {
        Some(quoted) => quoted,
        // What a terminal cannot show is spelled out, as bash and zsh read it.
        None => format!("$'{start}{}'", path.as_encoded_bytes().escape_ascii()).replace('`', "\\x60"),
    }
}
