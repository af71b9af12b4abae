//! The tables of `tables/`, which are compiled in as tab-separated text.

use std::{hash::BuildHasher, sync::OnceLock};

use foldhash::fast::FixedState;

/// The first column of each row, and the rest of its line.
pub(crate) fn rows(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    text.lines().filter(|line| !line.starts_with('#')).map(|line| cut(line, b'\t').unwrap_or((line, "")))
}

/// A column that the line lacks is empty.
pub(crate) fn columns<const N: usize>(line: &'static str) -> [&'static str; N] {
    let mut columns = line.split('\t');
    std::array::from_fn(|_| columns.next().unwrap_or_default())
}

/// `split_once` for a word, in which a plain search is over before that of `str` has begun.
pub(crate) fn cut(word: &str, mark: u8) -> Option<(&str, &str)> {
    let at = word.bytes().position(|byte| byte == mark)?;
    Some((word.get(..at)?, word.get(at + 1..)?))
}

/// A table that is sorted by its first column. A model uses a few dozen of the thousand rows, so the text is searched
/// and not indexed, and a row is parsed when it is first asked for.
pub(crate) struct Index<T> {
    pub(super) text: &'static str,
    parse: fn(&mut dyn Iterator<Item = &'static str>) -> T,
    /// The keys that have been found, in chains by their hash, which threads can extend without a lock.
    found: [Chain<T>; 256],
}

type Chain<T> = OnceLock<Box<Found<T>>>;

struct Found<T> {
    key: &'static str,
    /// The table from the first row of that key on.
    rest: &'static str,
    parsed: OnceLock<T>,
    next: Chain<T>,
}

impl<T> Index<T> {
    /// `parse` gets the rest of each line that has the key.
    pub const fn new(text: &'static str, parse: fn(&mut dyn Iterator<Item = &'static str>) -> T) -> Self {
        Self { text, parse, found: [const { OnceLock::new() }; 256] }
    }

    fn search(&self, key: &str) -> Option<&'static str> {
        let (text, mut low, mut high) = (self.text.as_bytes(), 0, self.text.len());
        let key_at = |start: usize| text[start..].split(|byte| matches!(byte, b'\t' | b'\r' | b'\n')).next();
        while low < high {
            let middle = low.midpoint(high);
            let start = memchr::memrchr(b'\n', &text[low..middle]).map_or(low, |end| low + end + 1);
            match key_at(start)? < key.as_bytes() {
                true => low = memchr::memchr(b'\n', &text[middle..high]).map_or(high, |end| middle + end + 1),
                false => high = start,
            }
        }
        (low < text.len() && text[low] != b'#' && key_at(low)? == key.as_bytes()).then(|| &self.text[low..])
    }

    fn find(&self, key: &str) -> Option<&Found<T>> {
        let mut chain = &self.found[FixedState::default().hash_one(key) as usize % self.found.len()];
        loop {
            let found = match chain.get() {
                Some(found) => found,
                None => {
                    let (rest, parsed, next) = (self.search(key)?, OnceLock::new(), OnceLock::new());
                    chain.get_or_init(|| Box::new(Found { key: &rest[..key.len()], rest, parsed, next }))
                }
            };
            if found.key == key {
                return Some(found);
            }
            chain = &found.next;
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        let found = self.find(key)?;
        let own = || rows(found.rest).take_while(|(first, _)| *first == key).map(|(_, rest)| rest);
        Some(found.parsed.get_or_init(|| (self.parse)(&mut own())))
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        rows(self.text).map(|(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_every_table_is_found_by_its_key() {
        let files = walkdir::WalkDir::new("tables").into_iter().map(|entry| entry.unwrap().into_path());
        let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "tsv")).collect();
        assert!(!files.is_empty());
        for file in files {
            let text = std::fs::read_to_string(&file).unwrap().leak();
            let index = Index::new(text, |rows| rows.collect::<Vec<_>>());
            for (key, rest) in rows(text) {
                assert!(index.get(key).is_some_and(|found| found.contains(&rest)), "{key} of {}", file.display());
                assert!(!index.has(&format!("{key}!")));
            }
            assert!(!index.has("") && !index.has("~") && !index.has("# op"));
        }
    }
}
