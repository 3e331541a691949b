use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::error::LoadError;
use crate::model::LoadedModel;
use crate::model::LocalModel;
use crate::prefix_cache::PrefixCache;
use crate::progress::Progress;
use crate::store::{self, Source};

/// The embedded models of a run. Roles that name the same model share its weights.
#[derive(Default)]
pub struct ModelLoader {
    models: BTreeMap<Source, Arc<OnceLock<LoadedModel>>>,
}

impl ModelLoader {
    /// The model that `name` stands for: a folder or a GGUF file, relative to `folder`, or else
    /// a name on the Hugging Face hub. It answers once [`ModelLoader::load`] is done.
    pub fn model(&mut self, name: &str, folder: &Path) -> Result<LocalModel, LoadError> {
        let source = match folder.join(name).canonicalize() {
            Ok(path) if path.is_dir() => Source::Folder(path),
            Ok(path) => Source::Gguf(path),
            Err(_) if is_hub_name(name) => Source::Hub(name.into()),
            Err(error) => {
                return Err(LoadError::new(
                    format!("cannot find the model `{name}`: {error}"),
                    "give a hub name such as HuggingFaceTB/SmolLM2-360M-Instruct, a folder or a GGUF file",
                ));
            }
        };
        Ok(LocalModel::new(name, self.models.entry(source).or_default().clone()))
    }

    /// Downloads, quantises and loads whatever the models that were handed out still need.
    pub async fn load(&self, progress: Arc<dyn Progress>) -> Result<(), LoadError> {
        for (source, slot) in self.models.iter().filter(|(_, slot)| slot.get().is_none()) {
            let source = source.clone();
            let progress = progress.clone();
            let cache = PrefixCache::new()?;
            let load = move || LoadedModel::load(&store::gguf_of(&source, &*progress)?, cache);
            let loaded = tokio::task::spawn_blocking(load).await.map_err(|error| {
                LoadError::new(format!("the model failed to load: {error}"), "try another model")
            })??;
            slot.get_or_init(|| loaded);
        }
        Ok(())
    }
}

/// `owner/name`, and nothing that could lead out of the cache's folder.
fn is_hub_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let is_file = name.to_lowercase().ends_with(".gguf");
    !is_file && name.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name))
}
