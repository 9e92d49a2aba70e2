//! A request as one upstream gets it.

use std::borrow::Cow;

use bytes::Bytes;
use doorman_core::{Api, Code, Pieces, Refusal};

use super::Request;
use super::request::count;
use crate::json::{self, Edit, Object, Spelling};

/// Fields by which providers and servers let a request choose its own capacity or place in a queue.
pub(super) const SWITCHES: [&str; 4] = ["service_tier", "serviceTier", "speed", "priority"];

const WORTH_SHARING_BYTES: usize = 16 << 10;

/// What an upstream is to be asked for.
#[derive(Debug, Clone, Copy)]
pub struct Address<'a> {
    /// Its dialect.
    pub api: Api,
    /// Its name for the model.
    pub model: &'a str,
    /// The cap on output, should the caller have set none.
    pub output_cap: Option<u64>,
    /// The fields that choose among the deployment's capacity classes, each with the JSON to give
    /// it, or nothing to leave it out. The caller's values for them never go.
    pub switches: &'a [(String, Option<String>)],
}

impl Request<'_> {
    /// The caller's own bytes, with only the edits that Doorman must make.
    pub fn for_upstream(&self, address: Address<'_>) -> Result<Vec<u8>, Refusal> {
        self.edited(address, Edit::Keep)
    }

    /// The same in three pieces, unless it is short. The middle one is the messages, not copied
    /// from `whole`, which this request was read from.
    pub fn in_pieces(&self, address: Address<'_>, whole: &Bytes) -> Result<Pieces, Refusal> {
        let Some(messages) =
            self.body.get("messages").filter(|json| json.len() >= WORTH_SHARING_BYTES)
        else {
            return Ok(Bytes::from(self.for_upstream(address)?).into());
        };
        let rest = Bytes::from(self.edited(address, Edit::Set(b"[]"))?);
        let scanned = Object::scan(&rest, &["messages"], Spelling::Exact).ok();
        let gap = json::place_in(
            &rest,
            scanned.and_then(|rest| rest.get("messages")).expect("it was just set"),
        );
        Ok(Pieces([rest.slice(..gap.start), whole.slice_ref(messages), rest.slice(gap.end..)]))
    }

    fn edited(&self, address: Address<'_>, messages: Edit<'_>) -> Result<Vec<u8>, Refusal> {
        let Address { api, model, output_cap, switches } = address;
        let model = ["\"", &json::escape(model), "\""].concat();
        let asking_usage = match &self.stream_options {
            Some(options) => Cow::Owned(options.edited(&[("include_usage", Edit::Set(b"true"))])),
            None => Cow::Borrowed(&br#"{"include_usage":true}"#[..]),
        };
        let metadata = match self.other_metadata.as_deref() {
            None => Edit::Keep,
            // OpenAI refuses even an empty `metadata` unless the call is to be stored.
            Some(rest) if !rest.contains(&b'"') => Edit::Remove,
            Some(rest) => Edit::Set(rest),
        };
        let mut digits = itoa::Buffer::new();
        let added_cap = output_cap.filter(|_| self.max_output_tokens.is_none());
        let added_cap = added_cap.map(|cap| digits.format(cap).as_bytes());
        let is_capped = self.max_output_tokens.or(output_cap).is_some();
        let usual_cap_name =
            if api == Api::Openai { "max_completion_tokens" } else { "max_tokens" };
        let cap = |name| match added_cap {
            Some(cap) if name == usual_cap_name => (name, Edit::Set(cap)),
            Some(_) if self.body.get(name).is_some() => (name, Edit::Remove),
            // Beside a cap, a field that says "no limit" might be the one obeyed.
            _ if is_capped
                && self.body.get(name).is_some()
                && count(&self.body, name) == Ok(None) =>
            {
                (name, Edit::Remove)
            }
            _ => (name, Edit::Keep),
        };
        let [a, b, c, d] = SWITCHES.map(|name| (name, switched(switches, name)));
        let body = self.body.edited(&[
            ("model", Edit::Set(model.as_bytes())),
            ("stream_options", if self.stream { Edit::Set(&asking_usage) } else { Edit::Keep }),
            ("messages", messages),
            ("metadata", metadata),
            cap("max_tokens"),
            cap("max_completion_tokens"),
            cap("n_predict"),
            a,
            b,
            c,
            d,
        ]);
        with_own_switches(body, switches)
    }
}

fn switched<'a>(switches: &'a [(String, Option<String>)], name: &str) -> Edit<'a> {
    let value =
        switches.iter().find(|(switch, _)| switch == name).and_then(|(_, value)| value.as_ref());
    value.map_or(Edit::Remove, |value| Edit::Set(value.as_bytes()))
}

/// A switch that only the configuration knows takes a second scan.
fn with_own_switches(
    body: Vec<u8>,
    switches: &[(String, Option<String>)],
) -> Result<Vec<u8>, Refusal> {
    let names: Vec<_> = switches
        .iter()
        .map(|(name, _)| name.as_str())
        .filter(|name| !SWITCHES.contains(name))
        .collect();
    if names.is_empty() {
        return Ok(body);
    }
    let object = Object::scan(&body, &names, Spelling::Unmistakable).map_err(|error| {
        Refusal::new(Code::InvalidRequest, format!("The body cannot be used, because {error}."))
    })?;
    Ok(object
        .edited(&names.iter().map(|name| (*name, switched(switches, name))).collect::<Vec<_>>()))
}
