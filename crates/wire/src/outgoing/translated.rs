//! A request read into the neutral form, and written in the upstream's.

use bytes::{BufMut, BytesMut};
use doorman_core::{Format, Refusal};

use super::address::Field;
use super::{Address, Outgoing};
use crate::answer::Translation;
use crate::gemini::embeddings::{self, Embeddings};
use crate::json::{Json, Member, Raw};
use crate::neutral::{Answer, Origin, Part, Prompt, unfit};
use crate::{Request, chat, gemini, messages, responses};

/// OpenAI refuses a lower cap in the Responses API.
const LEAST_RESPONSE_TOKENS: u64 = 16;

pub(super) fn translate(
    request: &Request<'_>,
    address: &Address<'_>,
    mut output_cap: Option<u64>,
) -> Result<Outgoing, Refusal> {
    address.brought.check()?;
    let body = request.root()?;
    if request.written_choices > 1 {
        return Err(unfit("more than one choice in this API's form"));
    }
    if request.has_offline_search && address.may_search {
        return Err(unfit("a tool of this type").quoting("web_search"));
    }
    let origin = Origin { body, brought: address.brought, issuer: address.issuer() };
    let mut prompt = match request.format {
        Format::Chat => chat::read_prompt(origin)?,
        Format::Responses => responses::read_prompt(origin)?,
        Format::Messages => messages::read_prompt(origin)?,
        _ => Prompt::default(),
    };
    prompt.fit(address)?;
    let metadata = request.other_metadata.as_deref().or(request.body.get("metadata"));
    if metadata.is_some_and(|json| json.contains(&b'"')) {
        prompt.dropped.note("metadata");
    }
    if address.format == Format::Responses {
        output_cap = output_cap.map(|cap| cap.max(LEAST_RESPONSE_TOKENS));
    }

    let mut out = BytesMut::with_capacity(request.json.len() + request.json.len() / 16 + 256);
    out.put_u8(b'{');
    let mut set = |(name, json): Field<'_>| Member(name, Raw(json)).write(&mut out);
    // A translated answer's id cannot be followed, so nothing is to be kept for it.
    let address = &Address { may_store: false, ..*address };
    address.own_fields(request.body.get("prompt_cache_key"), &mut set);
    if request.stream && address.format != Format::Gemini {
        set(("stream", "true".into()));
    }
    if request.stream && address.format == Format::Chat {
        set(("stream_options", r#"{"include_usage":true}"#.into()));
    }
    match address.format {
        Format::Responses => responses::write_prompt(&mut prompt, &mut out),
        Format::Messages => {
            messages::write_prompt(&mut prompt, address, output_cap.unwrap_or_default(), &mut out)
        }
        Format::Gemini => gemini::write_prompt(&mut prompt, address, output_cap, &mut out),
        Format::GeminiEmbeddings => {
            embeddings::write_request(body, address.model, &mut prompt, &mut out)
        }
        _ => chat::write_prompt(&mut prompt, address, &mut out),
    }?;
    let output_cap = address.cap_within_window(
        output_cap,
        request,
        out.len().saturating_sub(request.json.len()),
    )?;
    address.cap_name().map(|name| Member(name, output_cap)).write(&mut out);
    out.put_u8(b'}');

    let issued = prompt.parts.iter().filter_map(|(_, part)| match part {
        Part::Reasoning(issued) => Some(issued.as_bytes().to_vec()),
        _ => None,
    });
    let issued = issued.collect();
    let translation = match request.format {
        Format::Embeddings => Translation::Embeddings(Embeddings {
            model: address.model.into(),
            inputs: body.get("input").each().count(),
            is_base64: body.get("encoding_format").text() == "base64",
        }),
        caller => {
            let mut answer = Answer::to(&mut prompt, caller, address);
            if caller == Format::Responses {
                answer.echo = responses::echo(body);
            }
            Translation::Turn(Box::new(answer))
        }
    };
    Ok(Outgoing {
        body: out.freeze().into(),
        issued,
        output_cap,
        translation: Some(Box::new(translation)),
        dropped: prompt.dropped.0,
    })
}
