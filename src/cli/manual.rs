//! `progmig completions SHELL` and `progmig man`, both made from the definition of the command line.

use std::{fs, path::PathBuf};

use clap::{Arg, Command};
use clap_complete::Shell;
use progmig::{Rule, Target};

use super::{
    status::{Failure, Status},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// Write progmig.1 and a page for each command into this folder, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

/// The parsers of targets and rules take more spellings than are worth offering, so clap knows of none.
fn with_choices(arg: Arg) -> Arg {
    let choices: Vec<&str> = match arg.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("TARGET") => Target::all().map(|target| &*target.to_string().leak()).collect(),
        Some("RULE") => Rule::all().map(Rule::id).collect(),
        _ => return arg,
    };
    arg.value_parser(choices)
}

pub fn completions(shell: Shell, command: Command) -> Result<Status, Failure> {
    let mut command = command.mut_args(with_choices).mut_subcommands(|it| it.mut_args(with_choices));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "progmig", &mut script);
    terminal::print(&String::from_utf8_lossy(&script)).map(|()| Status::Done)
}

pub fn pages(args: &Args, command: Command) -> Result<Status, Failure> {
    if let Some(folder) = &args.output {
        let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
        return written.map(|()| Status::Done).map_err(|cause| format!("cannot write {}: {cause}", folder.display()));
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command).render(&mut page).map_err(|cause| cause.to_string())?;
    terminal::print(&String::from_utf8_lossy(&page)).map(|()| Status::Done)
}
