//! Findings as SARIF 2.1.0: one run, with a result for each finding.

use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::{
    finding::{Finding, Place, Report, Rule, Severity},
    wording::{Checked, Level, Occasion, UNREADABLE, printable, sentence},
};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
pub(super) const CLOSING: &str = "\n    ]\n  }]\n}\n";

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    rules: Vec<Descriptor>,
    version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    full_description: Message,
    help: Message,
    id: &'static str,
    short_description: Message,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outcome<'a> {
    level: Level,
    locations: [Location<'a>; 1],
    message: Message,
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<Properties<'a>>,
    rule_id: &'static str,
}

#[derive(Serialize)]
struct Properties<'a> {
    place: Option<&'a Place>,
    severity: Severity,
    target: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    logical_locations: Option<[LogicalLocation<'a>; 1]>,
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LogicalLocation<'a> {
    fully_qualified_name: String,
    name: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Artifact,
    region: Region,
}

#[derive(Serialize)]
struct Artifact {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u32,
}

pub(super) fn opening() -> String {
    let describe = |id, summary, explanation, advice| Descriptor {
        id,
        short_description: message(summary),
        full_description: message(explanation),
        help: message(advice),
    };
    let rules = Rule::all().map(|rule| describe(rule.id(), rule.summary(), rule.explanation(), rule.advice()));
    let unreadable = describe(
        UNREADABLE,
        "The model cannot be read",
        "The path is missing, or holds a damaged program or something other than a Paddle model.",
        "download or export the model again",
    );
    let driver =
        Driver { name: "progmig", version: env!("CARGO_PKG_VERSION"), rules: rules.chain([unreadable]).collect() };
    let tool = format!("{{\"driver\":{}}}", serde_json::to_string(&driver).unwrap_or_default());
    let head = format!("\"$schema\": \"{SCHEMA}\",\n  \"version\": \"2.1.0\"");
    format!("{{\n  {head},\n  \"runs\": [{{\n    \"tool\": {tool},\n    \"results\": [")
}

/// A viewer takes `{0}` for a placeholder and `[a](b)` for a link.
fn message(plain: &str) -> Message {
    let text = printable(plain).replace('{', "{{").replace('}', "}}");
    Message { text: if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text } }
}

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let encoded = utf8_percent_encode(&path.replace(MAIN_SEPARATOR, "/"), ESCAPED).to_string();
    if Path::new(path).is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}

fn location<'a>(file: &str, place: Option<&'a Place>) -> Location<'a> {
    let logical = |place: &'a Place| LogicalLocation {
        fully_qualified_name: format!("block {}/op {}", place.block, place.op_index),
        name: &place.op_type,
    };
    // A model has no lines, but code scanning wants one.
    let (artifact_location, region) = (Artifact { uri: uri(file) }, Region { start_line: 1 });
    let physical_location = PhysicalLocation { artifact_location, region };
    Location { logical_locations: place.map(|place| [logical(place)]), physical_location }
}

pub(super) fn results<'a>(model: Checked<'a>, occasion: Occasion) -> Vec<Outcome<'a>> {
    let result = |report: &Report, finding: &'a Finding| Outcome {
        rule_id: finding.rule.id(),
        level: occasion.level(finding),
        message: message(&format!("on {}: {}", report.target, sentence(finding))),
        locations: [location(model.label, finding.place.as_ref())],
        properties: Some(Properties {
            target: report.target.to_string(),
            severity: finding.severity,
            place: finding.place.as_ref(),
        }),
    };
    match model.reports {
        Ok(reports) => reports.iter().flat_map(|report| report.findings.iter().map(|it| result(report, it))).collect(),
        Err(cause) => vec![Outcome {
            rule_id: UNREADABLE,
            level: Level::Error,
            message: message(cause),
            locations: [location(model.label, None)],
            properties: None,
        }],
    }
}
