//! Small text encoders of the BERT architecture, for the guards.

mod bert;
mod dense;

use std::path::Path;
use std::sync::Arc;

use candle_core::DType;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{
    Model, NormalizedString, Normalizer, OffsetReferential, OffsetType, PreTokenizedString,
    PreTokenizer,
};

use crate::convert::CONFIG;
use crate::hub::Repository;
use crate::safetensors::{Stored, read_json};
use crate::{LoadError, Progress};
use bert::{Bert, Config};

const VOCABULARY: &str = "vocab.txt";
const WEIGHTS: &str = "model.safetensors";

/// An uncased BERT that reads a text of any length, in windows that overlap by a quarter.
pub struct Encoder {
    bert: Bert,
    vocabulary: WordPiece,
    /// The tokens that open and close a window.
    marks: [u32; 2],
    longest_window: usize,
}

impl Encoder {
    /// Loads the folder at `name`, or else the model of that name on the Hugging Face hub.
    pub async fn load(name: &str, progress: Arc<dyn Progress>) -> Result<Self, LoadError> {
        let name = name.to_owned();
        let load = move || {
            if Path::new(&name).is_dir() {
                Self::read(name.as_ref())
            } else {
                Self::read(
                    &Repository::new(&name)?.files(&[CONFIG, VOCABULARY, WEIGHTS], &*progress)?,
                )
            }
        };
        tokio::task::spawn_blocking(load).await.map_err(|error| {
            LoadError::new(
                format!("the encoder failed to load: {error}"),
                "delete it from the cache, and run again",
            )
        })?
    }

    fn read(folder: &Path) -> Result<Self, LoadError> {
        let config: Config = read_json(&folder.join(CONFIG))?;
        if config.model_type != "bert" || config.hidden_act != "gelu" {
            return Err(LoadError::new(
                format!("{} is no BERT", folder.display()),
                "use the model that docs/guards.md names",
            ));
        }
        let path = folder.join(WEIGHTS);
        let stored = Stored::all_in(&path)?;
        let bert = Bert::new(&config, &|name, length| {
            let tensor =
                stored.iter().find(|tensor| tensor.name.trim_start_matches("bert.") == name);
            let values =
                tensor.map(|tensor| tensor.read()?.to_dtype(DType::F32)?.flatten_all()?.to_vec1());
            let values = values.transpose().map_err(|error| LoadError::damaged(&path, error))?;
            // A weight that is no number would make every text safe.
            let is_sound = |values: &Vec<f32>| {
                values.len() == length && values.iter().all(|value| value.is_finite())
            };
            values
                .filter(is_sound)
                .ok_or_else(|| LoadError::damaged(&path, format!("`{name}` is missing or wrong")))
        })?;
        let path = folder.join(VOCABULARY);
        let vocabulary = WordPiece::from_file(&path.to_string_lossy())
            .build()
            .map_err(|error| LoadError::damaged(&path, error))?;
        match ["[CLS]", "[SEP]", "[UNK]"].map(|mark| vocabulary.token_to_id(mark)) {
            [Some(open), Some(close), Some(_)]
                if vocabulary.get_vocab_size() <= bert.vocabulary_size() =>
            {
                Ok(Self {
                    bert,
                    vocabulary,
                    marks: [open, close],
                    longest_window: config.max_position_embeddings - 2,
                })
            }
            _ => Err(LoadError::damaged(&path, "it is not this model's vocabulary")),
        }
    }

    /// A vector of length 1 for each window of at most `window` tokens.
    pub fn embed(&self, text: &str, window: usize) -> Vec<Vec<f32>> {
        self.windows(text, window).iter().map(|tokens| self.bert.embed(tokens)).collect()
    }

    /// For each window of at most `window` tokens, the chance of each of the model's labels.
    pub fn classify(&self, text: &str, window: usize) -> Vec<Vec<f32>> {
        self.windows(text, window).iter().map(|tokens| self.bert.classify(tokens)).collect()
    }

    fn windows(&self, text: &str, window: usize) -> Vec<Vec<u32>> {
        let tokens =
            self.tokens(text).expect("the vocabulary has a token for what it does not know");
        let window = window.clamp(1, self.longest_window);
        let last = tokens.len().saturating_sub(window);
        let starts = (0..last).step_by(window - window / 4).chain([last]);
        let [open, close] = self.marks;
        starts
            .map(|start| {
                [&[open], &tokens[start..tokens.len().min(start + window)], &[close]].concat()
            })
            .collect()
    }

    fn tokens(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        let mut text = NormalizedString::from(text);
        BertNormalizer::default().normalize(&mut text)?;
        let mut words = PreTokenizedString::from(text);
        BertPreTokenizer.pre_tokenize(&mut words)?;
        let mut tokens = Vec::new();
        for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            tokens.extend(self.vocabulary.tokenize(word)?.iter().map(|token| token.id));
        }
        Ok(tokens)
    }
}
