//! Where each provider takes a request, and the headers that it wants with it.

use doorman_core::{Api, Credential, Edition, Format, Operation, SendError, Upstream};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::client::{bearer, secret};

const IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const SPILL_TO: HeaderName = HeaderName::from_static("x-ms-spillover-deployment");

pub(crate) fn base(upstream: &Upstream) -> &str {
    upstream.url.path().trim_end_matches('/')
}

/// `tail` under the upstream's `url`.
pub(crate) fn path(upstream: &Upstream, tail: &str) -> Option<Uri> {
    let joint = if tail.contains('?') { '&' } else { '?' };
    let version =
        upstream.api_version.iter().map(|version| format!("{joint}api-version={version}"));
    Uri::try_from(format!("{}{tail}{}", base(upstream), version.collect::<String>())).ok()
}

/// Whether the model is named in the path, which is then made for each call.
pub(crate) fn names_the_model(upstream: &Upstream, format: Format) -> bool {
    upstream.api == Api::Gemini || (upstream.api_version.is_some() && format != Format::Responses)
}

/// A pattern lets the caller choose the name, which must not lead to another route.
pub(crate) fn model_in_a_path(operation: &Operation) -> Option<impl std::fmt::Display> {
    let name = operation.model.as_str().trim_start_matches("models/");
    name.contains(char::is_alphanumeric).then(|| utf8_percent_encode(name, IN_A_SEGMENT))
}

pub(crate) fn path_naming_the_model(upstream: &Upstream, operation: &Operation) -> Option<Uri> {
    let (Operation { format, is_streamed, .. }, model) = (operation, model_in_a_path(operation)?);
    let tail = match upstream.api {
        Api::Gemini if *is_streamed => format!("/models/{model}:streamGenerateContent?alt=sse"),
        Api::Gemini => format!("/models/{model}{}", format.path()),
        _ => format!("/deployments/{model}{}", format.path()),
    };
    path(upstream, &tail)
}

pub(crate) fn headers(
    upstream: &Upstream,
    credential: Option<&Credential>,
    operation: Option<&Operation>,
) -> Result<HeaderMap, SendError> {
    let mut headers = HeaderMap::with_capacity(6);
    if let Some(credential) = credential {
        let own_header = match upstream.api {
            // What a command prints is an OAuth token, not an API key.
            _ if upstream.credential.is_none() => None,
            Api::Anthropic => Some("x-api-key"),
            Api::Gemini => Some("x-goog-api-key"),
            Api::Azure => Some("api-key"),
            _ => None,
        };
        match own_header {
            Some(name) => headers.insert(name, secret("", credential)?),
            None => headers.insert(http::header::AUTHORIZATION, bearer(credential)?),
        };
    }
    let mut add =
        |name, text: &str| HeaderValue::from_str(text).map(|value| headers.insert(name, value));
    if upstream.api == Api::Anthropic {
        let usual = Edition::default();
        let edition =
            operation.and_then(|operation| operation.edition.as_deref()).unwrap_or(&usual);
        _ = add(HeaderName::from_static("anthropic-version"), edition.version());
        if !edition.betas().is_empty() {
            _ = add(HeaderName::from_static("anthropic-beta"), &edition.betas().join(","));
        }
    }
    if let Some(standard) = operation.and_then(|operation| operation.spill_to.as_ref()) {
        _ = add(SPILL_TO, standard.as_str());
    }
    Ok(headers)
}
