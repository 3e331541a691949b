//! prompts/frameworks.yaml, and the tags that name its entries.

use std::collections::BTreeMap;

use adaptive_spec::Framework;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Source};

/// The published lists of risks.
pub struct Frameworks(Vec<Framework>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: String,
    name: String,
    entries: Map<String, Value>,
    /// The edition's year. A tag may give it after a colon.
    year: Option<u32>,
    #[serde(default)]
    same_as: BTreeMap<String, String>,
}

impl Frameworks {
    /// All of them.
    pub fn all(&self) -> &[Framework] {
        &self.0
    }

    pub(crate) fn read(source: &Source) -> Result<Self, Diagnostic> {
        let framework = |Written { id, name, entries, year, same_as }| {
            let title = |title: Value| title.as_str().map_or(title.to_string(), String::from);
            let entries = entries.into_iter().map(|(id, name)| (id, title(name))).collect();
            Framework { id, name, entries, year, same_as }
        };
        Ok(Self(
            source.parse::<Vec<Written>>("docs/goals.md")?.into_iter().map(framework).collect(),
        ))
    }

    /// The tags that `text` names: a framework's, or one entry's, with or without its framework.
    pub fn named(&self, text: &str) -> Result<Vec<String>, Diagnostic> {
        let is = |name: &str| name.eq_ignore_ascii_case(text.trim());
        let all = || {
            self.0
                .iter()
                .flat_map(|framework| framework.entries.iter().map(move |(id, _)| (framework, id)))
        };
        let found = all().filter(|(framework, id)| {
            let dated = framework.dated(id);
            is(&framework.id)
                || [*id, &dated].iter().any(|id| is(id) || is(&format!("{}:{id}", framework.id)))
        });
        let tags: Vec<String> = found.map(|(framework, id)| framework.tag(id)).collect();
        if tags.is_empty() {
            let names =
                self.0.iter().map(|framework| &*framework.id).chain(all().map(|(_, id)| &**id));
            let entry = text.rsplit(':').next().unwrap_or(text);
            return Err(
                Diagnostic::new(format!("`{text}` is in no framework")).suggest(entry, names)
            );
        }
        Ok(tags)
    }

    /// A goal's tags. Each is one entry: no goal tests a whole framework.
    pub fn tags(
        &self,
        written: &[Spanned<String>],
        source: &Source,
    ) -> Result<Vec<String>, Diagnostic> {
        let tag = |text: &Spanned<String>| match self
            .named(&text.value)
            .map_err(|unknown| unknown.at(source.span_of(text)))?
        {
            tags if tags.len() == 1 => Ok(tags[0].clone()),
            tags => Err(source
                .error(text, "a tag names one entry")
                .hint(format!("write it like {}", tags[0]))),
        };
        written.iter().map(tag).collect()
    }
}
