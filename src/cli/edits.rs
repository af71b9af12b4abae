//! The flags that fix shapes, cut and rename.

use progmig::Edits;

use super::suggestion;

#[derive(clap::Args)]
pub struct EditFlags {
    /// Fix the sizes of an input, and fold what becomes constant. -1 leaves a size free. Repeat it for each input
    #[arg(long, value_name = "NAME=1,3,640,640", value_parser = shape)]
    pub shape: Vec<(String, Vec<i64>)>,

    /// Make these tensors the outputs; `progmig inspect --ops` lists the names
    #[arg(long, value_name = "TENSOR,...", value_delimiter = ',')]
    pub stop_at: Vec<String>,

    /// Make these tensors inputs
    #[arg(long, value_name = "TENSOR,...", value_delimiter = ',')]
    pub start_at: Vec<String>,

    /// Rename an input or output. Repeat it for each
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    pub rename: Vec<(String, String)>,
}

impl EditFlags {
    pub fn edits(&self) -> Edits {
        let mut edits = Edits::default();
        (edits.shapes, edits.renames) = (self.shape.clone(), self.rename.clone());
        (edits.start_at, edits.stop_at) = (self.start_at.clone(), self.stop_at.clone());
        edits
    }
}

/// The sizes may be in brackets, as `inspect` prints them, or be joined by `x`.
pub fn shape(text: &str) -> Result<(String, Vec<i64>), String> {
    let (name, sizes) = text.rsplit_once('=').ok_or("name the input too, as in x=1,3,640,640")?;
    let sizes = sizes.trim().trim_start_matches('[').trim_end_matches(']');
    let size = |word: &str| word.trim().parse().map_err(|_| format!("`{}` is no size", word.trim()));
    let sizes = sizes.split([',', 'x']).filter(|_| !sizes.is_empty()).map(size).collect::<Result<_, _>>()?;
    Ok((name.to_owned(), sizes))
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.rsplit_once('=').ok_or("give both names, as in x=images")?;
    Ok((old.to_owned(), new.to_owned()))
}

/// The flags that ask for `edits`, each after a space.
pub fn words(edits: &Edits) -> String {
    let sizes = |sizes: &[i64]| Vec::from_iter(sizes.iter().map(i64::to_string)).join(",");
    let shapes = edits.shapes.iter().map(|(name, dims)| ("shape", format!("{name}={}", sizes(dims))));
    let cuts = [("start-at", &edits.start_at), ("stop-at", &edits.stop_at)];
    let cuts = cuts.into_iter().filter(|(_, names)| !names.is_empty()).map(|(flag, names)| (flag, names.join(",")));
    let renames = edits.renames.iter().map(|(old, new)| ("rename", format!("{old}={new}")));
    shapes.chain(cuts).chain(renames).map(|(flag, value)| suggestion::flag(flag, &value)).collect()
}
