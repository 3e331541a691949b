//! Loads each encoder once. A build without the feature `local` has none.

use std::collections::HashMap;
use std::sync::Arc;

use adaptive_core::Diagnostic;
#[cfg(feature = "local")]
pub(crate) use adaptive_local::Encoder;

type Notify = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Encoders {
    loaded: HashMap<String, Arc<Encoder>>,
    on_download: Notify,
}

impl Encoders {
    pub(crate) fn new(on_download: Notify) -> Self {
        Self { loaded: HashMap::new(), on_download }
    }

    pub(super) async fn get(&mut self, name: &str) -> Result<Arc<Encoder>, Diagnostic> {
        if !self.loaded.contains_key(name) {
            self.loaded.insert(name.into(), Arc::new(load(name, self.on_download.clone()).await?));
        }
        Ok(self.loaded[name].clone())
    }
}

#[cfg(feature = "local")]
async fn load(name: &str, on_download: Notify) -> Result<Encoder, Diagnostic> {
    struct Downloads(Notify);

    impl adaptive_local::Progress for Downloads {
        fn say(&self, text: &str) {
            self.0(text);
        }
    }

    let explain = |error: adaptive_local::LoadError| {
        let hint = error.hint.replace(
            "a folder or a GGUF file with --local-model",
            "the model's folder in `with: { encoder: PATH }`",
        );
        Diagnostic::new(error.cause).hint(hint)
    };
    Encoder::load(name, Arc::new(Downloads(on_download))).await.map_err(explain)
}

#[cfg(not(feature = "local"))]
async fn load(name: &str, _: Notify) -> Result<Encoder, Diagnostic> {
    Err(Diagnostic::new(format!("this build has no encoder, so it cannot run {name}"))
        .hint("give the guard `with: { ask_model: true }`, or build with the feature `local`"))
}

#[cfg(not(feature = "local"))]
pub(crate) enum Encoder {}

#[cfg(not(feature = "local"))]
impl Encoder {
    pub(super) fn embed(&self, _: &str, _: usize) -> Vec<Vec<f32>> {
        match *self {}
    }

    pub(super) fn classify(&self, _: &str, _: usize) -> Vec<Vec<f32>> {
        match *self {}
    }
}
