//! The tables of `tables/`, which are compiled in as tab-separated text.

use std::sync::OnceLock;

use foldhash::HashMap;

fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    let lines = ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]);
    lines.map(|line| line.strip_suffix('\r').unwrap_or(line)).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn first_column(line: &'static str) -> (&'static str, &'static str) {
    memchr::memchr(b'\t', line.as_bytes()).map_or((line, ""), |tab| (&line[..tab], &line[tab + 1..]))
}

/// The first column of each row, and the rest of its line.
pub(crate) fn rows(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    lines(text).map(first_column)
}

/// A column that the line lacks is empty.
pub(crate) fn columns<const N: usize>(line: &'static str) -> [&'static str; N] {
    let mut columns = line.split('\t');
    std::array::from_fn(|_| columns.next().unwrap_or_default())
}

/// A table by its first column. A model uses a few dozen of the thousand rows, so each is parsed when first asked for.
pub(crate) struct Index<T> {
    pub(super) text: &'static str,
    /// Where the first row of each key starts. Further rows of that key follow it.
    rows: HashMap<&'static str, (usize, OnceLock<Box<T>>)>,
    parse: fn(&mut dyn Iterator<Item = &'static str>) -> T,
}

impl<T> Index<T> {
    /// `parse` gets the rest of each line that has the key.
    pub fn new(text: &'static str, parse: fn(&mut dyn Iterator<Item = &'static str>) -> T) -> Self {
        let count = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let mut index = HashMap::with_capacity_and_hasher(count, Default::default());
        for (key, _) in rows(text) {
            index.entry(key).or_insert((key.as_ptr().addr() - text.as_ptr().addr(), OnceLock::new()));
        }
        Self { text, rows: index, parse }
    }

    pub fn has(&self, key: &str) -> bool {
        self.rows.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        let (start, parsed) = self.rows.get(key)?;
        let own = || rows(&self.text[*start..]).take_while(|(first, _)| *first == key).map(|(_, rest)| rest);
        Some(parsed.get_or_init(|| Box::new((self.parse)(&mut own()))))
    }

    /// In no particular order.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.rows.keys().copied()
    }
}
