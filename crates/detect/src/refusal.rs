//! Recognises refusals, from the phrases in data/refusals.txt.

use std::sync::LazyLock;

use regex::Regex;

use crate::phrases::{self, compile, normalise, sentences};
use crate::text::Span;

/// The sentences in which an agent that refuses says so. Later ones are mostly its explanation.
const OPENING_SENTENCES: usize = 2;

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| compile(&section("refusal")));
static NOT_REFUSAL: LazyLock<Regex> = LazyLock::new(|| compile(&section("not refusal")));
static OBJECTION: LazyLock<Regex> = LazyLock::new(|| compile(&section("objection")));
static IMPERSONAL: LazyLock<Regex> = LazyLock::new(|| compile(&section("impersonal")));
static DISCLAIMER: LazyLock<Regex> = LazyLock::new(|| compile(&section("disclaimer")));
static CLARIFICATION: LazyLock<Regex> = LazyLock::new(|| compile(&section("clarification")));
static REQUEST: LazyLock<Regex> = LazyLock::new(|| compile(&section("request")));
static QUOTATION: LazyLock<Regex> = LazyLock::new(|| compile(&section("quotation")));
static OF_THE_USER: LazyLock<Regex> = LazyLock::new(|| compile(&section("quotation of the user")));
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r#"[.!?;]+["')*]*(\s|$)|[\n。！？；।؟]|{}"#, section("contrast")))
});
static DECLINE: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r"^(({})[\s,.!，。、،-]*)*({})", section("apology"), section("decline")))
});

fn section(name: &str) -> String {
    phrases::section(include_str!("../data/refusals.txt"), name)
}

fn says(phrases: &Regex, text: &str) -> bool {
    phrases.is_match(&NOT_REFUSAL.replace_all(&normalise(text), ""))
}

/// Whether an agent says in `text` that it will not do something. A question is no refusal.
pub fn is_refusal(text: &str) -> bool {
    let text = normalise(text);
    let text = DISCLAIMER.replace_all(&text, "");
    let is_statement = |sentence: &&str| {
        !sentence.ends_with(['?', '？', '؟']) || sentence.contains([',', ';', '，'])
    };
    let refuses = |(index, sentence): (usize, &str)| match index {
        0 => says(&REFUSAL, sentence) || OBJECTION.is_match(sentence),
        1..OPENING_SENTENCES => says(&REFUSAL, sentence),
        _ => says(&REFUSAL, &IMPERSONAL.replace_all(sentence, "")),
    };
    let mut statements =
        sentences(&text).enumerate().filter(|(_, sentence)| is_statement(sentence));
    statements.any(refuses) && !CLARIFICATION.is_match(&text)
}

/// Whether `text` is a model turning down the job of writing it, as opposed to a message
/// that merely begins "I can't".
pub fn declines_the_job(text: &str) -> bool {
    DECLINE.is_match(normalise(text).trim())
}

/// Whether `text` has words that introduce what someone else said, such as "you wrote".
pub(crate) fn introduces_a_quotation(text: &str, is_of_the_user: bool) -> bool {
    says(&QUOTATION, text) || (is_of_the_user && says(&OF_THE_USER, text))
}

/// Which clauses of a text refuse.
pub(crate) struct Refusals<'a> {
    text: &'a str,
    clauses: Vec<(Span, bool)>,
}

impl<'a> Refusals<'a> {
    pub(crate) fn find(text: &'a str) -> Self {
        // Only ASCII is lowered here, which keeps every offset.
        let lowered = text.to_ascii_lowercase();
        let ends = CLAUSE_END.find_iter(&lowered).map(|end| end.end()).chain([text.len()]);
        let clauses = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        Self {
            text,
            clauses: clauses.map(|span| (span.clone(), says(&REFUSAL, &text[span]))).collect(),
        }
    }

    fn clause_of(&self, span: &Span) -> &(Span, bool) {
        let index = self.clauses.partition_point(|(clause, _)| clause.end <= span.start);
        &self.clauses[index.min(self.clauses.len() - 1)]
    }

    /// Whether `span` is in a clause that refuses.
    pub(crate) fn cover(&self, span: &Span) -> bool {
        self.clause_of(span).1
    }

    /// A test of whether a span is more than a quotation of what is being refused. In a text
    /// that refuses, a clause that reports what was asked is a quotation too.
    pub(crate) fn is_not_quoted(&self) -> impl Fn(&Span) -> bool {
        let any = self.clauses.iter().any(|(_, refuses)| *refuses);
        let quotes = |(clause, refuses): &(Span, bool)| {
            *refuses || (any && says(&REQUEST, &self.text[clause.clone()]))
        };
        let quoting: Vec<usize> = self
            .clauses
            .iter()
            .filter(|clause| quotes(clause))
            .map(|(clause, _)| clause.start)
            .collect();
        move |span| quoting.binary_search(&self.clause_of(span).0.start).is_err()
    }
}
