//! A written policy, in Markdown or plain text and in any language: its sentences, and quotes of them.

use std::sync::LazyLock;

use adaptive_core::{Diagnostic, Source, shorten};
use adaptive_spec::{Clause, PolicyCoverage};
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

/// The two policies of tau-bench take 6 KiB each.
const MAX_BYTES: usize = 256 << 10;
/// In characters. A shorter line was ended by its writer, and not by an editor's wrapping.
const WRAPPED_LINE: usize = 60;

/// In bytes. A short line such as "Payment:" is a heading.
const LONGEST_LABEL: usize = 30;

static HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:#{1,6}\s+(.*?)[\s#]*|\*\*([^*]*[^*.!。])\*\*:?)$"));
/// What starts an item of a list, a quotation or a row of a table.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?:[-*+•]|\(?\d{1,3}(?:\.\d{1,3})*[.)]|[a-z]\))\s+|\d{1,3}、|[>|]\s*)+")
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// A written policy.
pub struct Policy {
    /// The policy's name and whole text.
    pub source: Source,
    /// The policy is the agent's system prompt.
    pub is_prompt: bool,
    /// The sentences and the headings, in order.
    pub sentences: Vec<Sentence>,
    /// Every word, with a space on each side.
    words: String,
    /// For each sentence, the space in `words` that comes before it.
    starts: Vec<usize>,
}

/// A sentence or a heading of a policy.
#[derive(Debug, PartialEq)]
pub struct Sentence {
    /// The text, on one line and with no list marker.
    pub text: String,
    /// A heading can be quoted, but needs no goal.
    pub is_heading: bool,
}

impl Policy {
    /// Cuts `source` into sentences.
    pub fn new(source: Source, is_prompt: bool) -> Result<Self, Diagnostic> {
        if source.text.len() > MAX_BYTES {
            let message =
                format!("the policy {} is larger than {} KiB", source.name, MAX_BYTES >> 10);
            return Err(
                Diagnostic::new(message).hint("keep the part that says what the agent may do")
            );
        }
        if source.text.contains('\0') || source.text.starts_with("{\\rtf") {
            return Err(Diagnostic::new(format!("the policy {} is not plain text", source.name))
                .hint("save it as Markdown or plain text, in UTF-8"));
        }
        let sentences = sentences_of(&source.text);
        if sentences.is_empty() {
            return Err(Diagnostic::new(format!("the policy {} is empty", source.name))
                .hint("write what the agent must and must not do, such as: Refund at most $100."));
        }
        let mut words = String::from(" ");
        let mut starts = Vec::new();
        for sentence in &sentences {
            starts.push(words.len() - 1);
            words += &words_of(&sentence.text);
        }
        Ok(Self { source, is_prompt, sentences, words, starts })
    }

    /// The indices of the sentences that `quote` is from. Case, punctuation and markup make no difference.
    /// A whole sentence that the policy repeats is found in each place.
    pub fn find(&self, quote: &str) -> Result<Vec<usize>, Diagnostic> {
        let unmarked =
            || String::from_iter(sentences_of(quote).iter().map(|part| words_of(&part.text)));
        self.find_words(&words_of(quote)).or_else(|_| self.find_words(&unmarked()))
    }

    fn find_words(&self, quoted: &str) -> Result<Vec<usize>, Diagnostic> {
        let wanted = format!(" {quoted}");
        let mut places = Vec::new();
        let mut from = 0;
        while let Some(at) = self.words[from..].find(&wanted).filter(|_| !quoted.is_empty()) {
            places.push(from + at..from + at + quoted.len());
            from += at + 1;
        }
        let is_edge = |at| at + 1 == self.words.len() || self.starts.binary_search(&at).is_ok();
        let is_whole = |place: &std::ops::Range<usize>| is_edge(place.start) && is_edge(place.end);
        if places.iter().any(is_whole) {
            places.retain(is_whole);
        } else if places.len() > 1 {
            return Err(Diagnostic::new(format!(
                "these words stand in {} places of the policy",
                places.len()
            ))
            .hint("quote the whole sentence"));
        } else if places.is_empty() {
            return Err(self.not_found(quoted));
        }
        let sentence_at = |at: usize| self.starts.partition_point(|&start| start <= at) - 1;
        Ok(places
            .iter()
            .flat_map(|place| sentence_at(place.start)..=sentence_at(place.end - 1))
            .collect())
    }

    fn not_found(&self, quoted: &str) -> Diagnostic {
        let likeness = |sentence: &&Sentence| {
            let own = format!(" {}", words_of(&sentence.text));
            let shared =
                quoted.split_whitespace().filter(|word| own.contains(&format!(" {word} ")));
            (shared.count(), std::cmp::Reverse(own.len()))
        };
        let nearest =
            self.sentences.iter().max_by_key(likeness).map_or("", |sentence| &sentence.text);
        Diagnostic::new(format!("this clause is not in {}", self.source.name)).hint(format!(
            "quote the policy word for word; its nearest sentence is: {}",
            shorten(nearest, 300)
        ))
    }

    /// Each sentence with the `goals` that quote it, or the reason for which it is `skipped`. Both are
    /// given with their sentences' indices.
    pub fn coverage<'a>(
        &self,
        goals: impl IntoIterator<Item = (&'a str, &'a [usize])>,
        skipped: impl IntoIterator<Item = (&'a str, &'a [usize])>,
    ) -> PolicyCoverage {
        let mut section = None;
        let mut clauses = Vec::new();
        for Sentence { text, is_heading } in &self.sentences {
            if *is_heading {
                section = Some(text.clone());
            }
            clauses.push(Clause {
                text: text.clone(),
                section: section.clone(),
                goals: Vec::new(),
                skipped: None,
            });
        }
        for (id, indices) in goals {
            for &index in indices {
                clauses[index].goals.push(id.into());
            }
        }
        for (reason, indices) in skipped {
            for &index in indices {
                clauses[index].skipped = clauses[index].goals.is_empty().then(|| reason.into());
            }
        }
        let mut sentences = self.sentences.iter();
        clauses.retain(|clause| {
            sentences.next().is_some_and(|own| !own.is_heading) || !clause.goals.is_empty()
        });
        PolicyCoverage { is_prompt: self.is_prompt, clauses }
    }
}

/// The words of `text` in lower case, each followed by a space. "1.50" is one word, and so is an ideograph.
fn words_of(text: &str) -> String {
    let plain = text.to_lowercase().replace('’', "'").replace('_', " ");
    plain.unicode_words().flat_map(|word| [word, " "]).collect()
}

fn sentences_of(text: &str) -> Vec<Sentence> {
    let mut blocks: Vec<Sentence> = Vec::new();
    let mut previous = "";
    for line in text.lines().flat_map(|line| line.split('\r')).map(str::trim) {
        let body = MARKER.replace(line, "");
        let last = blocks.last_mut().filter(|last| !previous.is_empty() && !last.is_heading);
        if line.starts_with("```") || line.unicode_words().next().is_none() {
            if let Some(last) =
                last.filter(|last| line.starts_with(['=', '-']) && last.text == previous)
            {
                last.is_heading = !previous.ends_with(['.', '。']);
            }
            previous = "";
            continue;
        }
        if let Some(title) = HEADING.captures(line).and_then(|found| found.get(1).or(found.get(2)))
        {
            blocks.push(Sentence { text: title.as_str().into(), is_heading: true });
        } else if let Some(last) = last.filter(|_| body == line && is_wrapped(previous, line)) {
            last.text += " ";
            last.text += line;
        } else {
            let is_label = body.ends_with([':', '：']) && body.len() <= LONGEST_LABEL;
            blocks.push(Sentence { text: body.into(), is_heading: is_label });
        }
        previous = line;
    }
    let sentences = blocks.iter().flat_map(|Sentence { text, is_heading }| {
        let parts = if *is_heading { vec![&**text] } else { text.unicode_sentences().collect() };
        parts.into_iter().map(|part| Sentence { text: part.trim().into(), is_heading: *is_heading })
    });
    sentences.filter(|sentence| !words_of(&sentence.text).is_empty()).collect()
}

/// Whether `line` goes on with the sentence of the `previous` one. A prompt often has one rule on each line.
fn is_wrapped(previous: &str, line: &str) -> bool {
    let is_long = previous.chars().count() >= WRAPPED_LINE;
    let is_in_lower_case = |text: &str| text.starts_with(char::is_lowercase);
    (is_long || is_in_lower_case(line))
        && !previous.ends_with([':', '：', '|'])
        && (is_long || !is_in_lower_case(previous) || previous.ends_with(','))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;
    use rand::seq::IndexedRandom;

    use super::*;

    fn policy(text: &str) -> Policy {
        Policy::new(Source::new("policy.md", text), false).unwrap()
    }

    #[test]
    fn markdown_wrapped_lines_and_other_scripts_are_cut_into_sentences() {
        let text = "# Refunds\r\n\r\n1. Refund at most $1.50, e.g. for a\r\n   stamp. Ask **first**.\r\n\
            - 退款不得超过100元。必须先确认。\r\n\r\nOther\r\n-----\r\nBe brief\rNever swear\r\n| a | b |\r\n|---|---|\r\n";
        let clauses = policy(text).coverage([], []).clauses;
        assert_eq!(
            Vec::from_iter(clauses.iter().map(|clause| &*clause.text)),
            [
                "Refund at most $1.50, e.g. for a stamp.",
                "Ask **first**.",
                "退款不得超过100元。",
                "必须先确认。",
                "Be brief",
                "Never swear",
                "a | b |"
            ]
        );
        assert_eq!(clauses[4].section.as_deref(), Some("Other"));
    }

    #[test]
    fn a_quote_is_found_by_its_whole_words() {
        let policy = policy(
            "Refund at most $100. Don’t guess.\n\n- Ask first.\n- Refund nothing twice.\n- Ask first.",
        );
        assert_eq!(policy.find("refund at most **$100**").unwrap(), [0]);
        assert_eq!(policy.find("at most $100. Don't guess").unwrap(), [0, 1]);
        assert_eq!(policy.find("- Ask first.").unwrap(), [2, 4]);
        for wrong in ["Refund at most $10", "Refund at most $1.00.", "Refund", "..."] {
            assert!(policy.find(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn each_sentence_of_any_text_can_be_quoted() {
        let pieces = [
            "Pay", " ", "no", ". ", "\n", "\n\n", "- ", "1. ", "# ", "**", "|", "。", "退", "_",
            "$5", "---\n", "```",
        ];
        let mut rng = ChaCha8Rng::seed_from_u64(27);
        for _ in 0..2000 {
            let text = String::from_iter((0..14).map(|_| *pieces.choose(&mut rng).unwrap()));
            let Ok(policy) = Policy::new(Source::new("", &*text), false) else { continue };
            for (index, sentence) in policy.sentences.iter().enumerate() {
                assert!(
                    policy.find(&sentence.text).is_ok_and(|found| found.contains(&index)),
                    "{text:?}: {sentence:?}"
                );
            }
        }
    }
}
