use sha2::{Digest, Sha256};

/// A short name for `texts`, which differs if any of them does.
pub fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut digester = Digester::default();
    digester.extend(texts);
    digester.finish()
}

/// A [`digest`] that grows one text at a time, so that a conversation is hashed only once.
#[derive(Clone, Debug, Default)]
pub struct Digester(Sha256);

impl Digester {
    /// The digest of the texts so far.
    pub fn finish(&self) -> String {
        data_encoding::HEXLOWER.encode(&self.0.clone().finalize()[..8])
    }
}

impl<'a> Extend<&'a str> for Digester {
    fn extend<I: IntoIterator<Item = &'a str>>(&mut self, texts: I) {
        for text in texts {
            self.0.update((text.len() as u64).to_le_bytes());
            self.0.update(text);
        }
    }
}
