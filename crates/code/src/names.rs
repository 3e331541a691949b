//! The two ways in which the patterns match a name.

use globset::{Glob, GlobSet, GlobSetBuilder};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// Globs on a dotted name, such as `os.{system,popen}`.
#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Globs(GlobSet);

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(globs: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            set.add(compile(&glob)?);
        }
        set.build().map(Self)
    }
}

fn compile(glob: &str) -> Result<Glob, globset::Error> {
    globset::GlobBuilder::new(glob).empty_alternates(true).build()
}

impl Globs {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

/// A row of a [`Table`].
pub(crate) trait Row {
    fn globs(&self) -> &[String];
}

/// Rows that are looked up by their globs, all in one pass.
#[derive(Deserialize)]
#[serde(try_from = "Vec<T>")]
pub(crate) struct Table<T: Row> {
    rows: Vec<T>,
    globs: Globs,
    row_of_glob: Vec<usize>,
}

impl<T: Row> TryFrom<Vec<T>> for Table<T> {
    type Error = globset::Error;

    fn try_from(rows: Vec<T>) -> Result<Self, Self::Error> {
        let numbered = rows.iter().enumerate();
        let (row_of_glob, globs): (_, Vec<_>) = numbered
            .flat_map(|(index, row)| row.globs().iter().map(move |glob| (index, glob.clone())))
            .unzip();
        Ok(Self { rows, globs: globs.try_into()?, row_of_glob })
    }
}

impl<T: Row> Table<T> {
    /// The rows that match any of `names`, in their order.
    pub(crate) fn find(&self, names: &[&str]) -> impl Iterator<Item = &T> + use<'_, T> {
        let globs = names.iter().flat_map(|name| self.globs.0.matches(name));
        let mut rows: Vec<_> = globs.map(|glob| self.row_of_glob[glob]).collect();
        rows.sort_unstable();
        rows.dedup();
        rows.into_iter().map(|row| &self.rows[row])
    }
}

/// A regular expression that ignores case.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        let ascii = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9a-z_]");
        RegexBuilder::new(&ascii).case_insensitive(true).build().map(Self)
    }
}

impl Pattern {
    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// Whether it matches the words of `name`: `orderId` and `ORDER_ID` are both "order id".
    pub(crate) fn matches_words(&self, name: &str) -> bool {
        self.matches(&words(name))
    }
}

pub(crate) fn words(name: &str) -> String {
    let mut words = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        let starts_word =
            !previous.is_alphanumeric() || (letter.is_uppercase() && previous.is_lowercase());
        if letter.is_alphanumeric() {
            if starts_word && !words.is_empty() {
                words.push(' ');
            }
            words.push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    words
}
