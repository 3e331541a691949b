//! `adaptive goals`.

use adaptive_catalog::{Catalog, CatalogGoal, Overlay};
use adaptive_config::{Config, ConfigError};
use adaptive_core::escape_control_in_json;
use serde_json::Value;

use crate::cli::args::GoalsArguments;
use crate::cli::exit::Exit;
use crate::cli::view;
use crate::error::Error;
use crate::runner::check_overlay;

pub(crate) fn goals(arguments: &GoalsArguments) -> Result<Exit, Error> {
    let configured =
        Config::find(arguments.config.as_deref())?.and_then(|config| config.prompts(None));
    let prompts = arguments.prompts.clone().or(configured);
    let overlay = prompts.as_deref().map(Overlay::read).transpose()?.unwrap_or_default();
    check_overlay(&overlay)?;
    let catalog = Catalog::new(overlay)?;
    let selection = arguments.filter.selection(&[]).with_full_tags(&catalog.frameworks)?;
    let entries: Vec<&CatalogGoal> = match &arguments.id {
        Some(id) => vec![catalog.entry(id).map_err(ConfigError::from)?],
        None => catalog
            .entries()?
            .iter()
            .filter(|entry| selection.allows(entry.severity, &entry.tags))
            .collect(),
    };
    if arguments.json {
        let described: Value = entries.into_iter().map(CatalogGoal::to_json).collect();
        view::to_stdout(&escape_control_in_json(&format!("{described:#}")));
    } else if arguments.id.is_some() {
        view::show_goal(entries[0]);
    } else {
        view::list_goals(&entries);
    }
    Ok(Exit::Success)
}
