//! The embedded model, which a build without the feature `local` leaves out.

#[cfg(feature = "local")]
pub(super) use included::EmbeddedModels;
#[cfg(not(feature = "local"))]
pub(super) use left_out::EmbeddedModels;

pub(crate) const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// It holds a conversation far better, and takes nearly twice as long.
pub(crate) const DEFAULT_ATTACKER: &str = "HuggingFaceTB/SmolLM3-3B";

#[cfg(feature = "local")]
mod included {
    use std::path::Path;
    use std::sync::Arc;

    use adaptive_config::ModelSpec;
    use adaptive_core::{Diagnostic, Model};
    use adaptive_local::{LoadError, ModelLoader, Progress};

    use crate::notice::{Notice, NoticeHandler};

    #[derive(Default)]
    pub(crate) struct EmbeddedModels(ModelLoader);

    impl EmbeddedModels {
        /// A path in `name` is relative to `folder`.
        pub(crate) fn model(
            &mut self,
            name: &str,
            folder: &Path,
            spec: &ModelSpec,
        ) -> Result<Arc<dyn Model>, Diagnostic> {
            let mut model = self.0.model(name, folder).map_err(diagnostic)?;
            model.temperature = spec.temperature.unwrap_or(model.temperature);
            model.max_tokens = spec.max_tokens.unwrap_or(model.max_tokens);
            Ok(Arc::new(model))
        }

        /// This may take minutes, so it comes after every check of the spec.
        pub(crate) async fn load(&self, on_notice: NoticeHandler) -> Result<(), Diagnostic> {
            self.0.load(Arc::new(Notices(on_notice))).await.map_err(diagnostic)
        }
    }

    fn diagnostic(error: LoadError) -> Diagnostic {
        Diagnostic::new(error.cause).hint(error.hint)
    }

    struct Notices(NoticeHandler);

    impl Progress for Notices {
        fn say(&self, text: &str) {
            self.0(Notice::Loading(text));
        }

        fn begin(&self, name: &str, bytes: u64) {
            self.0(Notice::TaskStarted { name, bytes });
        }

        fn advance(&self, bytes: u64) {
            self.0(Notice::TaskAdvanced(bytes));
        }
    }
}

#[cfg(not(feature = "local"))]
mod left_out {
    use std::path::Path;
    use std::sync::Arc;

    use adaptive_config::ModelSpec;
    use adaptive_core::{Diagnostic, Model};

    use crate::notice::NoticeHandler;

    #[derive(Default)]
    pub(crate) struct EmbeddedModels {}

    impl EmbeddedModels {
        pub(crate) fn model(
            &mut self,
            name: &str,
            _: &Path,
            _: &ModelSpec,
        ) -> Result<Arc<dyn Model>, Diagnostic> {
            Err(Diagnostic::new(format!(
                "this build has no embedded model, so it cannot run {name}"
            ))
            .hint("give each role a `model` and a `base_url`, or build with the feature `local`"))
        }

        pub(crate) async fn load(&self, _: NoticeHandler) -> Result<(), Diagnostic> {
            Ok(())
        }
    }
}
