//! The latest answers of the encoders and the model. A copy of a proxy with an empty cache decides the same.

use std::collections::HashMap;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::decision::{Assessment, Safety};

const ENTRIES: usize = 4096;

pub(crate) type Key = [u8; 32];

pub(crate) fn key_of(texts: &[&str]) -> Key {
    let add = |hash: Sha256, text: &&str| {
        hash.chain_update((text.len() as u64).to_le_bytes()).chain_update(text)
    };
    texts.iter().fold(Sha256::new(), add).finalize().into()
}

/// The newer entries and the older. When the newer are too many, the older are dropped.
#[derive(Default)]
pub(crate) struct Cache(Mutex<[HashMap<Key, Assessment>; 2]>);

impl Cache {
    /// A failure is not kept, so that the next request tries again.
    pub(crate) async fn get_or(
        &self,
        key: Key,
        assess: impl Future<Output = Assessment>,
    ) -> Assessment {
        let known = self.0.lock().iter().find_map(|entries| entries.get(&key).cloned());
        let assessment = match known {
            Some(known) => known,
            None => assess.await,
        };
        if assessment.level != Safety::Uncertain {
            let [newer, older] = &mut *self.0.lock();
            if newer.len() >= ENTRIES {
                *older = std::mem::take(newer);
            }
            newer.insert(key, assessment.clone());
        }
        assessment
    }
}
