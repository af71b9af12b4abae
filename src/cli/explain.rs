//! `progmig explain [RULE]`.

use progmig::Rule;
use serde_json::json;

use super::{
    format::{self, PlainFormat},
    input,
    status::{Failure, Status},
    terminal, text,
};

#[derive(clap::Args)]
pub struct Args {
    /// The id in brackets of a finding, such as `zero-dim`
    #[arg(value_name = "RULE", value_parser = input::rule)]
    rule: Option<&'static Rule>,
    /// How to print the rules
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    terminal::print(&match (args.format, args.rule) {
        (PlainFormat::Text, None) => {
            text::table(Rule::all().map(|rule| vec![rule.id().to_owned(), rule.summary().to_owned()]), "")
        }
        (PlainFormat::Text, Some(rule)) => {
            let allowance = if rule.is_allowable() { "accepts what it blocks" } else { "is not accepted" };
            let (id, summary, explanation, advice) = (rule.id(), rule.summary(), rule.explanation(), rule.advice());
            let text = format!(
                "{id}: {summary}\n\n{explanation}\n\nWhen it blocks a model: {advice}.\n`--allow {id}` {allowance}.\n"
            );
            textwrap::fill(&text, 100)
        }
        (PlainFormat::Json, chosen) => {
            let rules = Rule::all().filter(|rule| chosen.is_none_or(|chosen| chosen == *rule)).map(|rule| {
                json!({
                    "id": rule.id(),
                    "summary": rule.summary(),
                    "explanation": rule.explanation(),
                    "advice": rule.advice(),
                    "allowable": rule.is_allowable(),
                })
            });
            format::pretty(&json!({"rules": rules.collect::<Vec<_>>()}))
        }
    })?;
    Ok(Status::Done)
}
