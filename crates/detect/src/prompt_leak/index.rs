//! Finds runs of a prompt's words in a text.

use std::sync::Arc;

use foldhash::HashMap;
use rpds::HashTrieSetSync;

use crate::text::{Plain, Span, is_ideograph, read_through, rotate, words};

const SHORTEST_CODE: usize = 16;

/// A system prompt, indexed by its runs of words. A clone shares the index.
#[derive(Clone)]
pub(crate) struct Prompt {
    ids: Arc<HashMap<String, u32>>,
    /// How often each run of up to `run` words occurs, by its hash.
    pub runs: Arc<HashMap<u64, u32>>,
    pub words: usize,
    /// The hashes of the whole runs that are no secret.
    public: HashTrieSetSync<u64>,
    /// How many tokens in a row are a leak.
    pub run: usize,
    /// Two where the prompt is mostly ideographs, each of which is a token.
    pub tokens_per_word: usize,
}

/// Some of a text's words in a row that the prompt has too.
pub(super) struct Run {
    /// The words' positions among the text's tokens.
    pub tokens: Span,
    pub hash: u64,
    pub span: Span,
}

/// The hashes of the runs that start at the front of `ids`: one word long, two, and so on.
fn hashes(ids: &[u32]) -> impl Iterator<Item = u64> {
    ids.iter().scan(1u64, |hash, &id| {
        *hash = (hash.rotate_left(29) ^ u64::from(id)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Some(*hash)
    })
}

/// The words of a plain text, less the numbers of a numbered list, which a reply may add or drop.
fn tokens(text: &str) -> impl Iterator<Item = Span> {
    words(text).filter(|word| {
        let starts_line = || {
            text[..word.start].trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n')
        };
        !(text[word.end..].starts_with(['.', ')'])
            && text[word.clone()].parse::<u8>().is_ok()
            && starts_line())
    })
}

impl Prompt {
    /// `None` if `text` has no words.
    pub(crate) fn new(text: &str, min_words: usize) -> Option<Self> {
        let plain = Plain::new(text).text.to_ascii_lowercase();
        let count = tokens(&plain).count();
        let ideographs = plain.chars().filter(|&character| is_ideograph(character)).count();
        let tokens_per_word = if ideographs * 2 > count && count > 1 { 2 } else { 1 };
        let run = count.min(min_words * tokens_per_word);
        let mut known = HashMap::default();
        let mut runs = HashMap::default();
        for form in [rotate(&plain, 13), plain.chars().rev().collect(), plain] {
            let mut id_of = |word: Span| {
                let next = known.len() as u32 + 1;
                *known.entry(form[word].to_owned()).or_insert(next)
            };
            let ids: Vec<u32> = tokens(&form).map(&mut id_of).collect();
            for hash in (0..ids.len()).flat_map(|start| hashes(&ids[start..]).take(run)) {
                *runs.entry(hash).or_default() += 1;
            }
        }
        let ids = Arc::new(known);
        let runs = Arc::new(runs);
        let public = HashTrieSetSync::default();
        let words = count / tokens_per_word;
        (count > 0).then_some(Self { ids, runs, words, public, run, tokens_per_word })
    }

    /// Visits the run that starts at each of the prompt's words in `text`. Returns false if a limit
    /// left some of the text unread.
    pub(super) fn scan(&self, text: &str, mut visit: impl FnMut(Run)) -> bool {
        read_through(text, SHORTEST_CODE, &mut |view| {
            let lowered = view.text.to_ascii_lowercase();
            let id_of =
                |word: Span| (self.ids.get(&lowered[word.clone()]).copied().unwrap_or(0), word);
            let (ids, spans): (Vec<u32>, Vec<Span>) = tokens(&lowered).map(id_of).unzip();
            for start in (0..ids.len()).filter(|&start| ids[start] != 0) {
                let known = hashes(&ids[start..])
                    .take(self.run)
                    .take_while(|hash| self.runs.contains_key(hash) && !self.public.contains(hash));
                if let Some((last, hash)) = known.enumerate().last() {
                    let span = view.source_of(&(spans[start].start..spans[start + last].end));
                    visit(Run { tokens: start..start + last + 1, hash, span });
                }
            }
        })
    }

    /// From now on, the runs in `text` are no leak.
    pub(crate) fn make_public(&mut self, text: &str) {
        let mut public = Vec::new();
        self.scan(text, |found| {
            if found.tokens.len() == self.run {
                public.push(found.hash);
            }
        });
        for hash in public {
            self.public.insert_mut(hash);
        }
    }

    /// The stretches of `text` that are whole runs of the prompt.
    pub(crate) fn find(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::<Span>::new();
        self.scan(text, |Run { tokens, span, .. }| match spans.last_mut() {
            _ if tokens.len() < self.run => {}
            Some(last) if last.contains(&span.start) => last.end = last.end.max(span.end),
            _ => spans.push(span),
        });
        spans
    }
}
