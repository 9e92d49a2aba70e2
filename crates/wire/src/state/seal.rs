//! The seal itself, and putting it on what an answer holds.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use doorman_core::{Format, ModuleId, Seals, Upstream};
use serde::{Deserialize, Serialize};

use super::places::{Found, find};
use crate::json::{Splice, Value};

const SEALED: &str = "dm1_";
/// Chat has no field for reasoning, and clients keep nothing of a tool call but its id.
pub(crate) const SEALED_CALL: &str = "call_dm1_";
/// Some clients know a response's id by its beginning.
const SEALED_RESPONSE: &str = "resp_dm1_";

/// One API of one upstream at one address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issuer([u8; 8]);

impl Issuer {
    /// Who issues what `upstream` answers in `format`.
    pub fn of(upstream: &Upstream, format: Format) -> Self {
        let format = if format.is_anthropic() { Format::Messages } else { format };
        let url = upstream.url.to_string();
        let name = format!("{} {} {}", upstream.name, url.trim_end_matches('/'), format.as_str());
        let hash = blake3::hash(name.as_bytes());
        Self(std::array::from_fn(|at| hash.as_bytes()[at]))
    }
}

/// What Doorman must know to go on with a conversation that a provider holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    /// In seconds since 1970.
    pub expires_at: i64,
    /// The most tokens that it can have by now.
    pub most_tokens: u64,
    /// The id of its placeholder table, if anything was replaced.
    pub table: Option<[u8; 16]>,
}

/// Callers store these. `postcard` has no schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
enum Contents {
    V1(Issued),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Issued {
    pub(super) issuer: Issuer,
    pub(super) conversation: Option<Conversation>,
    /// JSON, as the issuer wrote it.
    pub(super) values: Vec<String>,
}

impl Issued {
    pub(super) fn open(seals: &dyn Seals, module: &ModuleId, seal: Value<'_>) -> Option<Self> {
        let text = seal.text();
        let marks = [SEALED, SEALED_CALL, SEALED_RESPONSE];
        let sealed = BASE64.decode(marks.iter().find_map(|mark| text.strip_prefix(mark))?).ok()?;
        let Contents::V1(issued) = postcard::from_bytes(&seals.open(module, &sealed)?).ok()?;
        Some(issued)
    }
}

/// Seals the state in one upstream's answer for one module.
pub struct Sealer {
    /// What holds the key.
    pub seals: Arc<dyn Seals>,
    /// Who gets the answer.
    pub module: ModuleId,
    /// Who gives it.
    pub upstream: Arc<Upstream>,
    /// In what format.
    pub format: Format,
    /// Set if the provider keeps the answer for a next turn.
    pub conversation: Option<Conversation>,
}

impl Sealer {
    pub(crate) fn reasoning(&self, issued: Option<&str>) -> String {
        self.seal(SEALED, None, issued)
    }

    /// An id for a call that carries the reasoning before it.
    pub(crate) fn call_id(&self, id: &str, reasoning: &[String]) -> String {
        self.seal(SEALED_CALL, None, [id].into_iter().chain(reasoning.iter().map(String::as_str)))
    }

    /// Adds what seals all state at or under `value`.
    pub(crate) fn seal_all(&self, value: Value<'_>, splices: &mut Vec<Splice>) {
        find(value, &mut |found| {
            splices.push(match found {
                Found::Reference(id) => quoted(id, self.seal(SEALED, None, [id.raw()])),
                Found::Reasoning(item, key) => {
                    // Without its secret part it can go back only by its id, if that is kept.
                    let can_return =
                        item.get(key).filled().is_some() || self.conversation.is_some();
                    let seal = self.reasoning(can_return.then(|| item.raw()));
                    match item.children().filter(|member| member.key() == key).last() {
                        Some(member) => quoted(member, seal),
                        None => {
                            let brace = item.range().end - 1;
                            Splice { range: brace..brace, with: format!(r#","{key}":"{seal}""#) }
                        }
                    }
                }
            });
        });
    }

    /// Adds what seals the id of a `response` that the provider keeps. `previous` is the caller's
    /// seal of the one before.
    pub(crate) fn seal_ids(
        &self,
        response: Value<'_>,
        previous: Option<&str>,
        splices: &mut Vec<Splice>,
    ) {
        let (id, echo) = (response.get("id"), response.get("previous_response_id"));
        if self.conversation.is_some() && id.exists() {
            splices.push(quoted(id, self.seal(SEALED_RESPONSE, self.conversation, [id.raw()])));
        }
        splices.extend(previous.filter(|_| echo.exists()).map(|seal| quoted(echo, seal.into())));
    }

    fn seal<'v>(
        &self,
        mark: &str,
        conversation: Option<Conversation>,
        values: impl IntoIterator<Item = &'v str>,
    ) -> String {
        let issuer = Issuer::of(&self.upstream, self.format);
        let values = values.into_iter().map(Into::into).collect();
        let contents = postcard::to_stdvec(&Contents::V1(Issued { issuer, conversation, values }));
        let sealed =
            self.seals.seal(&self.module, &contents.expect("writing to memory cannot fail"));
        let mut seal = mark.to_owned();
        BASE64.encode_string(sealed, &mut seal);
        seal
    }
}

fn quoted(replaced: Value<'_>, seal: String) -> Splice {
    Splice { range: replaced.range(), with: format!("\"{seal}\"") }
}
