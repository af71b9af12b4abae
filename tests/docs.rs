//! The manual says what the program does: its examples are run, and its lists are generated.

mod common;

use std::{collections::BTreeSet, env, fs, path::Path, process::Command};

use common::{Scratch, outcome};
use progmig::{Rule, Target};

const MARK: &str = "<!-- The rest of this page is generated: UPDATE_DOCS=1 cargo test --test docs -->\n";

fn assert_ends_with_generated(page: &str, generated: &str) {
    let text = fs::read_to_string(page).unwrap();
    let expected = format!("{}{MARK}{generated}", text.split_once(MARK).unwrap().0);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(page, expected).unwrap();
    } else {
        assert!(text == expected, "{page} is out of date; run `UPDATE_DOCS=1 cargo test --test docs`");
    }
}

#[test]
fn the_rule_list_is_the_registry() {
    let mut page = "\n| Rule | Finds | `--allow` |\n| --- | --- | --- |\n".to_owned();
    for rule in Rule::all() {
        let allowable = if rule.is_allowable() { "yes" } else { "no" };
        page += &format!("| [`{0}`](#{0}) | {1} | {allowable} |\n", rule.id(), rule.summary());
    }
    for rule in Rule::all() {
        let text = format!("{} When it blocks a model: {}.", rule.explanation(), rule.advice());
        let text = if rule.advice() == "migrate the model" { rule.explanation() } else { &text };
        page += &format!("\n## {}\n\n{}\n", rule.id(), textwrap::fill(text, 120));
    }
    assert_ends_with_generated("docs/rules.md", &page);
}

#[test]
fn the_support_table_is_the_op_tables() {
    let mut page = "\n| Target | Measured on | Ops |\n| --- | --- | --- |\n".to_owned();
    for target in Target::all() {
        page += &format!("| `{target}` | {} | {} |\n", target.description(), target.ops().len());
    }
    page += "\n## Ops by release\n\nEach release beside the one before it.\n";
    let releases: Vec<_> = Target::all().filter(|target| target.to_string().starts_with(char::is_numeric)).collect();
    for pair in releases.windows(2) {
        let [before, after] = [pair[0], pair[1]].map(|target| BTreeSet::from_iter(target.ops()));
        for (verb, ops) in [("adds", after.difference(&before)), ("drops", before.difference(&after))] {
            let ops: Vec<_> = ops.copied().collect();
            if !ops.is_empty() {
                let list = textwrap::fill(&ops.join(", "), 120);
                page += &format!(
                    "\n<details><summary>{} {verb} {}</summary>\n\n{list}\n\n</details>\n",
                    pair[1],
                    ops.len()
                );
            }
        }
    }
    assert_ends_with_generated("docs/targets.md", &page);
}

fn copy_tree(from: &Path, scratch: &Scratch) {
    for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            copy_tree(&path, scratch);
        } else {
            scratch.write(path.to_str().unwrap(), fs::read(&path).unwrap());
        }
    }
}

/// Runs each `$` line of each `console` block, and holds what it prints against the lines that follow.
#[test]
fn the_examples_print_what_the_pages_show() {
    for page in ["README.md", "docs/cli.md"] {
        let scratch = Scratch::new();
        copy_tree(Path::new("examples"), &scratch);
        let text = fs::read_to_string(page).unwrap();
        let blocks = text.split("```console").skip(1).map(|block| block.split("```").next().unwrap());
        let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let words = line.strip_prefix("progmig ").or(line.strip_prefix("cargo run --release -q -- ")).unwrap();
            let mut command = Command::new(env!("CARGO_BIN_EXE_progmig"));
            let ran = outcome(command.args(shlex::split(words).unwrap()).current_dir(scratch.path("")));
            assert_eq!((ran.stdout + &ran.stderr).trim_end(), shown.trim_end(), "{page}: {line}");
        }
    }
}

#[test]
fn links_lead_somewhere() {
    let pages = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).chain(["README.md".into()]);
    let readme = fs::read_to_string("README.md").unwrap();
    for page in pages {
        assert!(page == Path::new("README.md") || readme.contains(page.to_str().unwrap()), "{page:?} is not listed");
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for link in links.filter(|link| !link.is_empty() && !link.contains("://")) {
            assert!(page.with_file_name(link).exists(), "{page:?} links to {link}");
        }
    }
}
