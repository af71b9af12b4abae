//! `progmig inspect MODEL`.

use std::{cmp::Reverse, path::PathBuf};

use progmig::{Edits, Error, Format, Model, Operation, Port, Report, Severity, Summary, Target, report::printable};
use serde_json::json;

use super::{
    format::{self, PlainFormat},
    input::{self, Choices},
    status::{Failure, Status},
    terminal, text,
};

#[derive(clap::Args)]
pub struct Args {
    /// A program file, prefix, folder or archive, or - for standard input
    model: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// List each op with its tensors, their dtypes and their inferred shapes
    #[arg(long)]
    ops: bool,

    /// How to print the description
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let (label, model) = input::read_one(&args.model)?;
    let failure = |error| format!("{label}: {error}");
    let model = model.edit(&args.choices.edits.edits()).map_err(failure)?;
    let operations = args.ops.then(|| model.operations());
    if let (Some(operations), PlainFormat::Text) = (&operations, args.format) {
        return terminal::print(&listing(operations)).map(|()| Status::Done);
    }
    let (summary, reports) = survey(&model, &args.choices).map_err(failure)?;
    terminal::print(&match args.format {
        PlainFormat::Text => text(&label, &summary, &reports),
        PlainFormat::Json => json(&label, &summary, &reports, operations.as_deref()),
    })?;
    Ok(Status::Done)
}

/// What a model that has had its edits is, and its report on every target.
pub fn survey(model: &Model, choices: &Choices) -> Result<(Summary, Vec<Report>), Error> {
    let options = choices.options().edits(Edits::default());
    let targets = Target::all().filter(|it| it.is_verified() && (it.reads_json() || !choices.wants_json()));
    let reports: Vec<_> = targets.map(|it| model.check(it, &options)).collect::<Result<_, _>>()?;
    let mut summary = model.summary();
    summary.producer = reports.first().map_or(summary.producer, |report| report.producer);
    Ok((summary, reports))
}

/// The rules behind a verdict.
fn reasons(report: &Report) -> Vec<&'static str> {
    let worst = report.findings.iter().map(|finding| finding.severity).max().filter(|worst| *worst > Severity::Note);
    let decisive = report.findings.iter().filter(|finding| Some(finding.severity) == worst);
    let mut ids: Vec<_> = decisive.map(|finding| finding.rule.id()).collect();
    ids.dedup();
    ids
}

/// What is amiss with the weights, which is the same on every target.
fn weight_faults(reports: &[Report]) -> impl Iterator<Item = &str> {
    let findings = reports.iter().take(1).flat_map(|report| &report.findings);
    findings.filter(|finding| finding.rule.id().starts_with("weights-")).map(|finding| &*finding.message)
}

pub fn text(label: &str, summary: &Summary, reports: &[Report]) -> String {
    let ports = |ports: &[Port]| {
        let row = |port: &Port| {
            vec![printable(&port.name), port.dtype.clone().unwrap_or_default(), format!("{:?}", port.shape)]
        };
        text::table(ports.iter().map(row), "  ")
    };
    let mut ops: Vec<_> = summary.op_counts.iter().collect();
    ops.sort_by_key(|(_, count)| Reverse(**count));
    let verdict =
        |report: &Report| vec![report.target.to_string(), report.verdict().to_string(), reasons(report).join(", ")];
    format!(
        "{}\nformat    {}\nproducer  Paddle {}\n{}\ninputs\n{}\noutputs\n{}\n{} in {}\n{}\ntargets\n{}",
        printable(label),
        summary.format,
        summary.producer,
        weight_faults(reports).map(|fault| format!("weights   {}\n", printable(fault))).collect::<String>(),
        ports(&summary.inputs),
        ports(&summary.outputs),
        text::count(summary.op_counts.values().sum(), "op"),
        text::count(summary.blocks, "block"),
        text::table(ops.iter().map(|(op, count)| vec![printable(op), count.to_string()]), "  "),
        text::table(reports.iter().map(verdict), "  "),
    )
}

/// A line for each result of each op.
pub fn listing(operations: &[Operation]) -> String {
    let rows = |op: &Operation| {
        let reads = Vec::from_iter(op.inputs.iter().chain(&op.weights).map(|port| printable(&port.name))).join(", ");
        let kind = "  ".repeat(op.depth) + &printable(&op.op_type);
        let mut first = Some([format!("{}:{}", op.block, op.op_index), kind, reads]);
        let results = op.outputs.iter().map(|port| match &port.dtype {
            Some(dtype) => [printable(&port.name), dtype.clone(), format!("{:?}", port.shape)],
            None => [printable(&port.name), "list".to_owned(), String::new()],
        });
        let row = |[name, dtype, shape]: [String; 3]| {
            let [place, kind, reads] = first.take().unwrap_or_default();
            vec![place, kind, name, dtype, shape, reads]
        };
        Vec::from_iter(results.chain(op.outputs.is_empty().then(Default::default)).map(row))
    };
    let header = ["op", "type", "writes", "dtype", "shape", "reads"].map(String::from).to_vec();
    text::table([header].into_iter().chain(operations.iter().flat_map(rows)), "")
}

pub fn json(label: &str, summary: &Summary, reports: &[Report], operations: Option<&[Operation]>) -> String {
    let ports = |ports: &[Port]| -> Vec<_> {
        ports.iter().map(|port| json!({"name": port.name, "dtype": port.dtype, "shape": port.shape})).collect()
    };
    let target = |report: &Report| json!({"target": report.target.to_string(), "verdict": report.verdict(), "rules": reasons(report)});
    let json_version = if let Format::Json { version, .. } = summary.format { Some(version) } else { None };
    let operation = |op: &Operation| {
        json!({
            "block": op.block,
            "op_index": op.op_index,
            "op_type": op.op_type,
            "depth": op.depth,
            "inputs": ports(&op.inputs),
            "weights": ports(&op.weights),
            "outputs": ports(&op.outputs),
        })
    };
    let mut described = json!({
        "path": label,
        "format": if json_version.is_some() { "json" } else { "program-desc" },
        "json_version": json_version,
        "producer": summary.producer.to_string(),
        "inputs": ports(&summary.inputs),
        "outputs": ports(&summary.outputs),
        "weight_faults": weight_faults(reports).collect::<Vec<_>>(),
        "blocks": summary.blocks,
        "op_counts": summary.op_counts,
        "targets": reports.iter().map(target).collect::<Vec<_>>(),
    });
    if let Some(operations) = operations {
        described["ops"] = operations.iter().map(operation).collect();
    }
    format::pretty(&described)
}
