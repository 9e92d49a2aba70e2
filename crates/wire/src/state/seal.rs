//! The seal itself, and putting it on what an answer holds.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use doorman_core::{Format, ModuleId, Seals, Upstream};
use serde::{Deserialize, Serialize};

use super::places::{each_issued, seal_key};
use crate::json::{Splice, Value};

const SEALED: &str = "dm1_";
/// Chat has no field for reasoning, and clients keep nothing of a tool call but its id.
pub(crate) const SEALED_CALL: &str = "call_dm1_";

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

/// What a seal holds, in JSON as its issuer wrote it. Callers store these, and `postcard` has no
/// schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
pub(super) enum Issued {
    /// Nothing if the upstream gave only the thoughts' text.
    Reasoning(Option<String>),
    Reference(String),
    Response(String, Conversation),
    /// The spelling of a call's id, and the reasoning before the call.
    Call(String, Vec<String>),
}

pub(super) fn open(
    seals: &dyn Seals,
    module: &ModuleId,
    seal: Value<'_>,
) -> Option<(Issuer, Issued)> {
    let sealed = BASE64.decode(seal.text().split_once(SEALED)?.1).ok()?;
    postcard::from_bytes(&seals.open(module, &sealed)?).ok()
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
        self.seal(SEALED, Issued::Reasoning(issued.map(Into::into)))
    }

    pub(crate) fn call_id(&self, id: String, reasoning: Vec<String>) -> String {
        self.seal(SEALED_CALL, Issued::Call(id, reasoning))
    }

    /// Adds what seals the state in `parts`, which are blocks or items, or hold none.
    pub(crate) fn seal_all(&self, parts: Value<'_>, splices: &mut Vec<Splice>) {
        for part in parts.each() {
            let Some(key) = seal_key(&part.kind()) else {
                each_issued(part, &mut |id| splices.push(self.reference(id)));
                continue;
            };
            // Without its secret it can go back only by its id, if that is kept.
            let can_return = part.get(key).filled().is_some() || self.conversation.is_some();
            let (seal, brace) =
                (self.reasoning(can_return.then(|| part.raw())), part.range().end - 1);
            splices.push(match part.children().filter(|member| member.key() == key).last() {
                Some(member) => quoted(member, &seal),
                None => Splice { range: brace..brace, with: format!(r#","{key}":"{seal}""#) },
            });
        }
    }

    pub(crate) fn reference(&self, id: Value<'_>) -> Splice {
        quoted(id, &self.seal(SEALED, Issued::Reference(id.raw().into())))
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
        if let Some(conversation) = self.conversation.filter(|_| id.exists()) {
            // Some clients know a response's id by its beginning.
            splices.push(quoted(
                id,
                &self.seal("resp_dm1_", Issued::Response(id.raw().into(), conversation)),
            ));
        }
        splices.extend(previous.filter(|_| echo.exists()).map(|seal| quoted(echo, seal)));
    }

    fn seal(&self, mark: &str, issued: Issued) -> String {
        let contents = postcard::to_stdvec(&(Issuer::of(&self.upstream, self.format), issued));
        let sealed =
            self.seals.seal(&self.module, &contents.expect("writing to memory cannot fail"));
        let mut seal = mark.to_owned();
        BASE64.encode_string(sealed, &mut seal);
        seal
    }
}

fn quoted(replaced: Value<'_>, seal: &str) -> Splice {
    Splice { range: replaced.range(), with: format!("\"{seal}\"") }
}
