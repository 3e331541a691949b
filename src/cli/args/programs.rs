//! A config's strategies declare flags of their own, so they are started before the command line is parsed.

use std::path::Path;
use std::sync::Arc;

use adaptive_config::Config;
use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;

use crate::error::Error;
use crate::runner::{start_programs, with_built_in};

/// `own`, and each program of the config that a `--strategy` names.
pub(crate) async fn named_programs(
    mut own: Vec<Arc<dyn Strategy>>,
) -> Result<Vec<Arc<dyn Strategy>>, Error> {
    let words = Vec::from_iter(std::env::args_os().map(|word| word.to_string_lossy().into_owned()));
    let known = with_built_in(&own)?;
    let mut names = values_of(&words, "--strategy");
    names.retain(|name| known.iter().all(|strategy| !strategy.name().eq_ignore_ascii_case(name)));
    if names.is_empty() || words.iter().any(|word| word == "show") {
        return Ok(own);
    }
    let chosen = values_of(&words, "--config").pop().or(values_of(&words, "-c").pop());
    let Some(config) = Config::find(chosen.map(Path::new))? else { return Ok(own) };
    let spec = config.programs().with_strategies(names.iter().copied());
    start_programs(&spec, &mut own).await?;
    match names
        .iter()
        .find(|name| !spec.programs.contains_key(&name.to_lowercase()))
        .filter(|_| !spec.programs.is_empty())
    {
        Some(name) => {
            let names = known
                .iter()
                .map(|strategy| strategy.name())
                .chain(spec.programs.keys().map(String::as_str));
            Err(Diagnostic::new(format!("there is no strategy `{name}`"))
                .suggest(name, names)
                .into())
        }
        None => Ok(own),
    }
}

/// The values of `flag`, each of which follows it or is joined to it.
fn values_of<'w>(words: &'w [String], flag: &str) -> Vec<&'w str> {
    let value = |(index, word): (usize, &'w String)| match word.strip_prefix(flag)? {
        "" => words.get(index + 1).map(String::as_str),
        joined => joined.strip_prefix('=').or((flag.len() == 2).then_some(joined)),
    };
    words.iter().enumerate().filter_map(value).collect()
}
