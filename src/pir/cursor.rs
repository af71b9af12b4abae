//! Steps through the lists and objects of a JSON text, and hands the values that are wanted to serde_json.
//!
//! A network repeats a few types and attributes thousands of times. Finding where a value ends is far cheaper than
//! parsing it, so each distinct text is parsed once. Every byte is still checked, here or by serde_json.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};

/// The error is the cause, without a position.
pub(super) type Parsed<T> = Result<T, String>;

#[derive(Clone, Default)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    /// How much of it has been read.
    pub offset: usize,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Parsed<T> {
    // serde_json would count lines and columns from the start of the value.
    let cause = |error: serde_json::Error| error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
    serde_json::from_str(text).map_err(cause)
}

/// The length of a string's text with its closing quote, given what follows the opening one.
#[inline(always)]
fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut length = 0;
    loop {
        match *bytes.get(length)? {
            b'"' => return Some(length + 1),
            b'\\' => length += 2,
            _ => length += 1,
        }
    }
}

/// The length of the value at the start of `bytes`, if it is valid JSON.
fn value_length(bytes: &[u8]) -> Option<usize> {
    if !matches!(bytes.first()?, b'"' | b'[' | b'{') {
        return bytes.iter().position(|byte| matches!(byte, b',' | b']' | b'}'));
    }
    let (mut length, mut depth) = (0, 0usize);
    loop {
        length += 1;
        match *bytes.get(length - 1)? {
            b'"' => length += string_length(&bytes[length..])?,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => continue,
        }
        if depth == 0 {
            return Some(length);
        }
    }
}

#[cold]
fn expected(token: u8) -> String {
    format!("expected `{}`", char::from(token))
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    /// What has not been read, from the next token on.
    #[inline(always)]
    pub fn peek(&mut self) -> &'a [u8] {
        let mut rest = &self.text.as_bytes()[self.offset..];
        while let [b' ' | b'\t' | b'\r' | b'\n', after @ ..] = rest {
            (rest, self.offset) = (after, self.offset + 1);
        }
        rest
    }

    #[inline(always)]
    fn eat(&mut self, token: u8) -> bool {
        let is_next = self.text.as_bytes().get(self.offset) == Some(&token) || self.peek().first() == Some(&token);
        self.offset += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn expect(&mut self, token: u8) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(expected(token)) }
    }

    /// The text of the next value, which the caller has to check.
    pub fn skip(&mut self) -> Parsed<&'a str> {
        let length = value_length(self.peek()).ok_or("a value does not end")?;
        self.offset += length;
        Ok(&self.text[self.offset - length..self.offset])
    }

    pub fn parse<T: Deserialize<'a>>(&mut self) -> Parsed<T> {
        parse(self.skip()?)
    }

    pub fn ignore(&mut self) -> Parsed<()> {
        self.parse().map(|IgnoredAny| ())
    }

    /// Takes `text` if it comes next just so.
    #[inline(always)]
    pub fn takes(&mut self, text: &str) -> bool {
        let is_next = self.text.as_bytes()[self.offset..].starts_with(text.as_bytes());
        self.offset += if is_next { text.len() } else { 0 };
        is_next
    }

    #[inline]
    pub fn int(&mut self) -> Parsed<i64> {
        let rest = self.peek();
        let digits = rest.iter().take(18).take_while(|byte| byte.is_ascii_digit()).count();
        match rest.split_at(digits) {
            (number @ ([b'0'] | [b'1'..=b'9', ..]), [b',' | b']' | b'}', ..]) => {
                self.offset += digits;
                Ok(number.iter().fold(0, |sum, digit| 10 * sum + i64::from(digit - b'0')))
            }
            _ => self.parse(),
        }
    }

    /// The bytes of a string, which are UTF-8.
    #[inline(always)]
    pub fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        if let [b'"', bytes @ ..] = self.peek()
            && let Some(length) = bytes.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))
            && bytes[length] == b'"'
        {
            self.offset += length + 2;
            return Ok(bytes[..length].into());
        }
        self.parse::<String>().map(|text| text.into_bytes().into())
    }

    /// Whether a list has another item, given how many have been read. With none, it takes the opening bracket.
    #[inline]
    pub fn has_item(&mut self, read: usize) -> Parsed<bool> {
        self.has_next(read == 0, b'[', b']')
    }

    #[inline(always)]
    fn has_next(&mut self, is_first: bool, open: u8, close: u8) -> Parsed<bool> {
        if is_first {
            self.expect(open)?;
        }
        let has_ended = self.eat(close);
        if !has_ended && !is_first {
            self.expect(b',')?;
        }
        Ok(!has_ended)
    }
}

/// The reading of one object.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    /// The wanted keys. So many of the first are required.
    keys: &'static [&'static str],
    required: usize,
    seen: u8,
    is_first: bool,
}

impl Fields {
    pub fn new(keys: &'static [&'static str], required: usize) -> Self {
        Self { keys, required, seen: 0, is_first: true }
    }

    pub fn has_seen(&self, key: &str) -> bool {
        self.keys.iter().position(|wanted| *wanted == key).is_some_and(|at| self.seen & 1 << at != 0)
    }

    /// Moves to the value of the next wanted key, past the others.
    #[inline(always)]
    pub fn next(&mut self, cursor: &mut Cursor) -> Parsed<Option<&'static str>> {
        // Paddle writes no spaces and no escapes, so a key can be compared where it stands.
        match (self.is_first, &cursor.text.as_bytes()[cursor.offset..]) {
            (true, [b'{', b'"', rest @ ..]) | (false, [b',', b'"', rest @ ..]) => {
                for (at, key) in self.keys.iter().enumerate() {
                    if matches!(rest.strip_prefix(key.as_bytes()), Some([b'"', b':', ..])) && self.seen & 1 << at == 0 {
                        (self.seen, self.is_first) = (self.seen | 1 << at, false);
                        cursor.offset += key.len() + 4;
                        return Ok(Some(key));
                    }
                }
            }
            (false, [b'}', ..]) if self.seen.trailing_ones() as usize >= self.required => {
                cursor.offset += 1;
                return Ok(None);
            }
            _ => {}
        }
        // Working on a copy leaves the keys a constant to the compiler.
        let mut fields = *self;
        let key = fields.search(cursor);
        (self.seen, self.is_first) = (fields.seen, fields.is_first);
        key
    }

    #[inline(never)]
    fn search(&mut self, cursor: &mut Cursor) -> Parsed<Option<&'static str>> {
        while cursor.has_next(std::mem::take(&mut self.is_first), b'{', b'}')? {
            let key = cursor.string()?;
            cursor.expect(b':')?;
            match self.keys.iter().position(|wanted| wanted.as_bytes() == &*key) {
                Some(at) if self.seen & 1 << at != 0 => return Err(format!("duplicate field `{}`", self.keys[at])),
                Some(at) => {
                    self.seen |= 1 << at;
                    return Ok(Some(self.keys[at]));
                }
                None => cursor.ignore()?,
            }
        }
        match self.keys[..self.required].get(self.seen.trailing_ones() as usize) {
            Some(key) => Err(format!("missing field `{key}`")),
            None => Ok(None),
        }
    }
}

/// What texts were parsed to.
pub(super) struct Cache<'a, T> {
    entries: Vec<(&'a str, T)>,
    /// The places of the entries, in the order of their texts.
    sorted: Vec<u16>,
    /// The entry that was asked for last, and for each entry the one that followed it last.
    last: usize,
    followers: Vec<usize>,
}

impl<T> Default for Cache<'_, T> {
    fn default() -> Self {
        Self { entries: Vec::new(), sorted: Vec::new(), last: 0, followers: Vec::new() }
    }
}

impl<'a, T: Clone> Cache<'a, T> {
    /// Past these, a text is unlikely to come again, and a copy would only take memory.
    const LONGEST: usize = 256;
    const MOST: usize = 4096;

    pub fn read(&mut self, cursor: &mut Cursor<'a>, parse: impl FnOnce(&'a str) -> Parsed<T>) -> Parsed<T> {
        // No list or object is the start of another, so a known one is found without a search for its end.
        let rest = cursor.peek();
        let order = |place: usize| {
            let known = self.entries[place].0.as_bytes();
            known.cmp(&rest[..known.len().min(rest.len())])
        };
        // Values tend to come in the same order again.
        let guess = self.followers.get(self.last).copied().filter(|guess| order(*guess).is_eq());
        let search = || self.sorted.binary_search_by(|place| order((*place).into())).map(|at| self.sorted[at].into());
        let place = match guess.map_or_else(search, Ok) {
            Ok(place) => {
                cursor.offset += self.entries[place].0.len();
                place
            }
            Err(at) => {
                let (text, place) = (cursor.skip()?, self.entries.len());
                // A number may be the start of a longer one.
                if text.len() > Self::LONGEST || place >= Self::MOST || !text.starts_with(['[', '{']) {
                    return parse(text);
                }
                self.entries.push((text, parse(text)?));
                self.followers.push(place);
                self.sorted.insert(at, place as u16);
                place
            }
        };
        self.followers[std::mem::replace(&mut self.last, place)] = place;
        Ok(self.entries[place].1.clone())
    }
}
