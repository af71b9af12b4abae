//! `progmig tensors`

use std::{collections::BTreeMap, io, path::PathBuf};

use progmig::{
    report::printable,
    weights::{Error, Tensor, TensorSummary, Value, Weights},
};
use serde::{Serialize, Serializer, ser::Error as _, ser::SerializeSeq};
use serde_json::json;

use super::output::{self, Reading, Result, Stdout, shown};
use crate::cli::{
    format::PlainFormat,
    status::Status,
    text::{count, table},
};

const VALUES_PER_LINE: u64 = 16;

#[derive(clap::Args)]
pub struct Args {
    /// A weights file, checkpoint, model folder or program
    file: PathBuf,
    /// Print all values of this tensor
    name: Option<String>,
    /// Print one value: a flat index, or one index for each axis, such as 2,0
    #[arg(long, value_name = "I", value_delimiter = ',', allow_hyphen_values = true)]
    index: Vec<i128>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

#[derive(Serialize)]
struct Document<T> {
    tensors: T,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Read {
        #[serde(flatten)]
        summary: &'a TensorSummary,
        #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_values")]
        values: Option<Tensor<'a>>,
    },
    Unreadable {
        error: &'a str,
    },
}

fn serialize_values<S: Serializer>(tensor: &Option<Tensor>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(None)?;
    for value in tensor.iter().flat_map(Tensor::iter) {
        list.serialize_element(&value.map_err(S::Error::custom)?)?;
    }
    list.end()
}

pub fn run(args: &Args) -> Result<Status> {
    let reading = Reading::new();
    let weights = reading.open(&args.file)?;
    let names: Vec<_> = args.name.as_deref().map_or_else(|| weights.names().collect(), |name| vec![name]);
    if !args.index.is_empty() {
        let [name] = names[..] else { return Err("--index needs the name of a tensor".into()) };
        let tensor = weights.tensor(name)?;
        let index = flat_index(&weights, tensor, &args.index)?;
        let value = tensor.value(index)?;
        drop(reading);
        let entry = json!({"dtype": tensor.dtype(), "shape": tensor.shape(), "index": index, "value": value});
        output::print(|out| match args.format {
            PlainFormat::Text => out.line(&value),
            PlainFormat::Json => out.json(&json!({"tensors": {name: entry}})),
        })?;
        return Ok(Status::Done);
    }

    // Reading everything first means that nothing is printed of a tensor whose checksum is wrong.
    let summaries: Summaries =
        names.iter().map(|&name| (name, weights.tensor(name).and_then(|it| it.summary()))).collect();
    drop(reading);
    let chosen = args.name.as_ref().and_then(|name| weights.tensor(name).ok());
    output::print(|out| match (args.format, chosen) {
        (PlainFormat::Json, _) => {
            let entries = summaries.iter().map(|(name, summary)| match summary {
                Ok(summary) => (name, Entry::Read { summary, values: chosen }),
                Err(error) => (name, Entry::Unreadable { error: error.cause() }),
            });
            out.json(&Document { tensors: entries.collect::<BTreeMap<_, _>>() })
        }
        (PlainFormat::Text, _) if args.name.is_none() => list(out, &summaries),
        (PlainFormat::Text, Some(tensor)) if summaries[0].1.is_ok() => print_values(out, tensor),
        (PlainFormat::Text, _) => Ok(()),
    })?;
    let errors = summaries.iter().filter_map(|(_, summary)| summary.as_ref().err()).map(output::error).count();
    Ok(if errors == 0 { Status::Done } else { Status::Failed })
}

type Summaries<'a> = Vec<(&'a str, std::result::Result<TensorSummary, Error>)>;

fn flat_index(weights: &Weights, tensor: Tensor, index: &[i128]) -> Result<u64> {
    let (size, shape) = (tensor.element_count(), tensor.shape());
    let axes = if index.len() == 1 { &[size][..] } else { shape };
    let flat = index
        .iter()
        .zip(axes)
        .try_fold(0, |flat, (&at, &len)| u64::try_from(at).ok().filter(|&at| at < len).map(|at| flat * len + at));
    flat.filter(|_| index.len() == axes.len()).ok_or_else(|| {
        let (path, name) = (weights.path().display(), shown(tensor.name()));
        let index = index.iter().map(i128::to_string).collect::<Vec<_>>().join(",");
        format!("{path}: tensor `{name}`: index {index} is out of range: its size is {size} (shape {shape:?})").into()
    })
}

/// The dtype, the shape and the leading values.
pub fn describe(summary: &TensorSummary) -> (String, String) {
    let text = |value: &Value| match value {
        Value::String(bytes) if bytes.len() > 32 => format!("{}...", Value::String(bytes[..32].to_vec())),
        _ => value.to_string(),
    };
    let mut first: Vec<_> = summary.first.iter().map(text).collect();
    if summary.shape.iter().product::<u64>() > first.len() as u64 {
        first.push("...".into());
    }
    (format!("{} {:?}", summary.dtype, summary.shape), first.join(", "))
}

fn list(out: &mut Stdout, summaries: &Summaries) -> io::Result<()> {
    let rows = summaries.iter().map(|(name, summary)| {
        let (kind, first) = summary.as_ref().map_or(("unreadable".into(), String::new()), describe);
        vec![shown(name), kind, printable(first)]
    });
    table(rows, "").lines().try_for_each(|line| out.line(line))?;
    out.line(count(summaries.len(), "tensor"))
}

/// Each row of the last axis starts a line.
fn print_values(out: &mut Stdout, tensor: Tensor) -> io::Result<()> {
    out.line(format_args!("{}  {} {:?}", shown(tensor.name()), tensor.dtype(), tensor.shape()))?;
    let (row, mut line) = (tensor.shape().last().copied().unwrap_or(1), Vec::new());
    for (count, value) in (1u64..).zip(tensor.iter()) {
        line.push(value.map_err(io::Error::other)?.to_string());
        if (count % row).is_multiple_of(VALUES_PER_LINE) {
            out.line(std::mem::take(&mut line).join(" "))?;
        }
    }
    Ok(())
}
