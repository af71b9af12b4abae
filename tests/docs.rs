//! The manual says what the program does: its examples are run, and its lists are generated.

mod common;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use common::{Scratch, outcome};
use progmig::{Rule, Target};
use serde_json::Value;

const MARK: &str = "<!-- The rest of this page is generated: UPDATE_DOCS=1 cargo test --test docs -->\n";
const CHINESE: &str = "README.zh-CN.md";

fn assert_is_generated(page: impl AsRef<Path>, generate: impl FnOnce(&str) -> String) {
    let (page, text) = (page.as_ref(), fs::read_to_string(&page).unwrap());
    let expected = generate(&text);
    if text != expected {
        assert!(
            env::var_os("UPDATE_DOCS").is_some(),
            "{page:?} is out of date; run `UPDATE_DOCS=1 cargo test --test docs`"
        );
        // Other tests may be reading the page.
        let draft = page.with_extension("new");
        fs::write(&draft, expected).and_then(|()| fs::rename(&draft, page)).unwrap();
    }
}

fn assert_ends_with_generated(page: &str, generated: &str) {
    assert_is_generated(page, |text| format!("{}{MARK}{generated}", text.split_once(MARK).unwrap().0));
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().unwrap() == "md").chain(["README.md".into()])
}

/// Every row of the sweep, added up for Paddle and for each tool.
fn totals(sweep: &[Vec<Value>]) -> Vec<Vec<Value>> {
    let mut rows = vec![["Run on", "Migrations", "Equal outputs", "Refused", "Wrong"].map(Value::from).to_vec()];
    for (name, prefix) in
        [("Paddle 2.2 to 3.3", ""), ("Paddle Lite", "lite"), ("OpenVINO", "openvino"), ("Paddle2ONNX", "paddle2onnx")]
    {
        let own =
            sweep[1..].iter().filter(|row| row[1].as_str().unwrap().split_once('-').unwrap_or_default().0 == prefix);
        let sums = (3..7).map(|column| own.clone().map(|row| row[column].as_u64().unwrap()).sum::<u64>().into());
        rows.push([name.into()].into_iter().chain(sums).collect());
    }
    rows
}

type Tables = BTreeMap<String, Vec<Vec<Value>>>;

fn recorded_tables() -> Tables {
    let mut tables: Tables = serde_json::from_slice(&fs::read("docs/results.json").unwrap()).unwrap();
    tables.insert("totals".to_owned(), totals(&tables["sweep"]));
    tables
}

/// A line `<!-- table: NAME -->` is followed by that table, which is then used up.
fn with_tables(text: &str, tables: &mut Tables) -> String {
    let cell = |value: &Value| match value.as_u64() {
        Some(number @ 1000..) => format!("{},{:03}", number / 1000, number % 1000),
        _ => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
    };
    let line = |row: &Vec<Value>| format!("| {} |\n", Vec::from_iter(row.iter().map(cell)).join(" | "));
    let mut parts = text.split("<!-- table: ");
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |page, part| {
        let (name, rest) = part.split_once(" -->\n").unwrap();
        let rows = tables.remove(name).unwrap_or_else(|| panic!("{name} is not recorded, or stands twice"));
        let (rule, body) = ("| --- ".repeat(rows[0].len()), String::from_iter(rows[1..].iter().map(line)));
        let rest = String::from_iter(rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')));
        format!("{page}<!-- table: {name} -->\n{}{rule}|\n{body}{rest}", line(&rows[0]))
    })
}

#[test]
fn the_figures_are_the_recorded_ones_and_stand_once() {
    let mut tables = recorded_tables();
    pages().for_each(|page| assert_is_generated(page, |text| with_tables(text, &mut tables)));
    assert!(tables.is_empty(), "no page shows {:?}", tables.keys());
}

/// The cells of the README's tables. One that is not here stays as it is.
const IN_CHINESE: [(&str, &str); 13] = [
    ("Target", "目标"),
    ("Run as", "运行方式"),
    ("Run on", "运行环境"),
    ("Models", "模型数"),
    ("Migrations", "迁移次数"),
    ("Equal", "输出一致"),
    ("Equal outputs", "输出一致"),
    ("Refused", "拒绝"),
    ("Wrong", "错误"),
    ("Predictor with no settings", "默认设置的预测器"),
    ("Predictor as PaddleX sets it", "按 PaddleX 设置的预测器"),
    ("Converted by the tool", "由该工具转换"),
    ("Paddle 2.2 to 3.3", "Paddle 2.2 至 3.3"),
];

#[test]
fn the_chinese_readme_has_the_same_figures_and_commands() {
    let mut tables = recorded_tables();
    for cell in tables.values_mut().flatten().flatten() {
        if let Some((_, chinese)) = IN_CHINESE.iter().find(|(english, _)| cell == english) {
            *cell = (*chinese).into();
        }
    }
    let readme = with_tables(&fs::read_to_string("README.md").unwrap(), &mut recorded_tables());
    let originals = Vec::from_iter(readme.split("```"));
    assert_is_generated(CHINESE, |text| {
        let pieces = Vec::from_iter(text.split("```"));
        assert_eq!(pieces.len(), originals.len(), "{CHINESE} needs the blocks of README.md");
        let code = |block: &str| Vec::from_iter(block.lines().map(|line| line.split('#').next().map(str::to_owned)));
        let chosen = pieces.into_iter().zip(&originals).enumerate().map(|(index, (own, original))| {
            // Prose and comments are translated.
            if index % 2 == 0 || code(own) == code(original) { own } else { original }
        });
        with_tables(&Vec::from_iter(chosen).join("```"), &mut tables)
    });
    let numbers = |text: &str| {
        let words = text.split(|it: char| !it.is_ascii_digit() && !".,".contains(it));
        BTreeSet::from_iter(words.map(|word| word.trim_matches(['.', ',']).to_owned()))
    };
    let strays = &numbers(&fs::read_to_string(CHINESE).unwrap()) - &numbers(&readme);
    assert!(strays.is_empty(), "{CHINESE} has figures that README.md has not: {strays:?}");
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
    for page in ["README.md", "docs/cli.md", "docs/edits.md"] {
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
    let readmes = ["README.md", CHINESE].map(|readme| fs::read_to_string(readme).unwrap());
    for page in pages().chain([CHINESE.into()]) {
        let name = page.to_str().unwrap().replace('\\', "/");
        assert!(name.starts_with("README") || readmes.iter().all(|it| it.contains(&name)), "{name} is not listed");
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for link in links.filter(|link| !link.is_empty() && !link.contains("://")) {
            assert!(page.with_file_name(link).exists(), "{page:?} links to {link}");
        }
    }
}
