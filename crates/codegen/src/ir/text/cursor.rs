//! Reads the words and signs of one line.

use super::ParseError;

pub(super) type Parsed<T> = Result<T, ParseError>;

/// The longest piece of bad text that an error quotes.
const QUOTED_CHARS: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    number: usize,
    line: &'a str,
    rest: &'a str,
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

impl<'a> Cursor<'a> {
    /// The lines of `text` that hold more than a comment.
    pub fn lines(text: &'a str) -> impl Iterator<Item = Cursor<'a>> {
        let lines = text.strip_prefix('\u{feff}').unwrap_or(text).lines().zip(1..).map(|(line, number)| {
            let line = line.split_once(';').map_or(line, |(code, _)| code).trim_end();
            Cursor { number, line, rest: line.trim_start() }
        });
        lines.filter(|cursor| !cursor.is_at_end())
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() + 1;
        ParseError { line: self.number, column, message: message.into() }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let found: String = self.rest.chars().take(self.peek_word().len().clamp(1, QUOTED_CHARS)).collect();
        self.error(match found.as_str() {
            "" => format!("expected {what}, found the end of the line"),
            found => format!("expected {what}, found {found:?}"),
        })
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    pub fn eat(&mut self, sign: &str) -> bool {
        self.rest.starts_with(sign).then(|| self.advance(sign.len())).is_some()
    }

    pub fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn peek_word(&self) -> &'a str {
        &self.rest[..self.rest.find(|c| !is_word_char(c)).unwrap_or(self.rest.len())]
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    /// Takes the next word, if `read` makes sense of it.
    pub fn word<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let word = self.peek_word();
        let item = Some(word).filter(|word| !word.is_empty()).and_then(read).ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(item)
    }

    /// One item or more, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty or left out.
    pub fn parenthesised<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(")")?;
        Ok(items)
    }
}
