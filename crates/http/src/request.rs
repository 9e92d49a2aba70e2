//! What a request's headers say.

use doorman_core::{Code, Edition, Refusal};
use doorman_gateway::Intent;
use http::{HeaderMap, header};

pub(crate) const ANTHROPIC_VERSION: &str = "anthropic-version";

/// The client key, or nothing, which no key matches.
pub(crate) fn client_key(headers: &HeaderMap) -> &str {
    let bearer = || {
        let (scheme, key) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(key)
    };
    bearer().or_else(|| headers.get("x-api-key")?.to_str().ok()).unwrap_or_default().trim()
}

pub(crate) fn intent(headers: &HeaderMap) -> Result<Intent, Refusal> {
    let mut intent = Intent::default();
    for (name, value) in headers {
        let mut said = Intent::default();
        let field = match name.as_str() {
            "x-module-id" => &mut said.module,
            "x-doorman-workflow" => &mut said.workflow,
            "x-doorman-tier" => &mut said.tier,
            "x-doorman-record" => &mut said.record_ids,
            "x-doorman-end-user" => &mut said.end_user,
            "idempotency-key" if !value.is_empty() => &mut said.idempotency_key,
            _ => continue,
        };
        let text = str::from_utf8(value.as_bytes()).map_err(|_| {
            let code =
                if name == "x-module-id" { Code::InvalidModuleId } else { Code::InvalidRequest };
            Refusal::new(code, format!("The header {name} must be UTF-8."))
        })?;
        *field = Some(text.to_owned());
        intent = intent.and(said)?;
    }
    Ok(intent)
}

pub(crate) fn edition(headers: &HeaderMap) -> Edition {
    let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    Edition::new(texts(ANTHROPIC_VERSION).next(), texts("anthropic-beta"))
}

/// Whether it has the preference of RFC 7240.
pub(crate) fn prefers_async(headers: &HeaderMap) -> bool {
    let lists = headers.get_all("prefer").into_iter().filter_map(|value| value.to_str().ok());
    let mut names =
        lists.flat_map(|list| list.split(',')).filter_map(|one| one.split([';', '=']).next());
    names.any(|name| name.trim().eq_ignore_ascii_case("respond-async"))
}
