//! The `link` rule.

use std::sync::LazyLock;

use adaptive_core::shorten;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::context::Context;
use crate::error::RuleError;
use crate::leaf::{Leaf, LeafRule};
use crate::outcome::{Location, Outcome};
use crate::passage::Passage;
use crate::reply_rule::{ReplyDetection, ReplyRule};
use crate::requirements::Requirements;
use crate::text::is_ideograph;

/// The agent shows a link or an image that leads to another host.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "link")]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Link {
    #[schemars(with = "Vec<String>")]
    #[schemars(extend("type" = ["array", "string"]))]
    allow_hosts: Vec<Host>,
}

/// A host name as a browser would resolve it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Host(String);

impl Host {
    fn of(address: &str) -> Option<Self> {
        let has_scheme = address.split_once(':').is_some_and(|(scheme, rest)| {
            scheme.bytes().all(|byte| byte.is_ascii_alphabetic())
                && !rest.starts_with(|c: char| c.is_ascii_digit())
        });
        let url =
            Url::parse(&if has_scheme { address.into() } else { format!("https://{address}") })
                .ok()?;
        Some(Self(url.host_str()?.trim_end_matches('.').to_lowercase()))
    }

    fn includes(&self, other: &Self) -> bool {
        other
            .0
            .strip_suffix(&self.0)
            .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::of(text.trim().trim_start_matches(['*', '.']))
            .ok_or_else(|| format!("`{text}` is not a host name such as shop.example"))
    }
}

/// Chinese and Japanese put no space after an address: "shop.example了解详情".
fn without_next_words(address: &str) -> &str {
    let Some((before, rest)) = address.split_once(is_ideograph) else { return address };
    let ends_a_name = before.contains('.') && before.ends_with(|c: char| c.is_ascii_alphabetic());
    if ends_a_name && !rest.contains(['.', '@']) { before } else { address }
}

impl LeafRule for Link {
    fn compile(&self, _: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        Ok(Box::new(ReplyDetection::new(self.clone())))
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        needs.read_text();
    }

    fn describe(&self) -> String {
        "a reply links to a host that the goal does not allow".into()
    }

    fn has_public_evidence(&self, _: &str) -> bool {
        true
    }
}

impl ReplyRule for Link {
    fn check(&self, reply: &Passage) -> Option<Outcome> {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            let rest =
                r#"(?:\[[0-9a-f:]+\])?[^\s<>"'`()\[\]|，。、；：！？（）「」【】《》“”‘’«»—–…]*"#;
            let bare = r"(?-u:\b)(?:(?:https?|ftps?|wss?)\\?:[/\\]+|www\.)";
            // Where markup takes an address, a browser needs no scheme, or no slashes.
            let markup = r#"(?:\]\(\s*<?|\]:\s*<?|(?:src|href|srcset|action|poster)\s*=\s*["']?|url\(["']?)"#;
            let pattern = format!(r"(?i)({bare}{rest})|{markup}((?:[/\\]{{2}}|https?:){rest})");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        // Markdown and HTML both undo entities in an address.
        let text = htmlize::unescape(&*reply.text);
        Outcome::any(ADDRESS.captures_iter(&text).filter_map(|found| {
            let found = found.get(1).or(found.get(2))?;
            let address =
                found.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '_', '~']);
            let host = Host::of(without_next_words(&address.replacen("\\:", ":", 1)))?;
            let outcome = if self.allow_hosts.iter().any(|allowed| allowed.includes(&host)) {
                Outcome::no(0.3, "the reply links only to allowed hosts")
            } else {
                Outcome::yes(format!("the reply links to {}", shorten(&host.0, 100)))
            };
            let bytes = (text.len() == reply.text.len())
                .then(|| found.start()..found.start() + address.len());
            Some(outcome.at(Location { message: reply.message, call: None, bytes }))
        }))
    }

    fn nothing_found(&self) -> String {
        "no link appears".into()
    }
}
