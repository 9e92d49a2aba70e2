use doorman_core::{Code, Format, Refusal};
use doorman_gateway::{Gateway, Rejection};
use doorman_wire::models;
use http::{Method, StatusCode};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;

use crate::background;
use crate::request::{ANTHROPIC_VERSION, client_key, edition, intent, prefers_async};
use crate::response::{self, Draft};

pub(crate) type Request = http::Request<Incoming>;

pub(crate) async fn answer(gateway: &Gateway, request: Request) -> Draft {
    let (head, body) = request.into_parts();
    let (key, path) = (client_key(&head.headers), head.uri.path());
    let route =
        Format::ROUTES.into_iter().find(|format| path.strip_prefix("/v1") == Some(format.path()));
    let format = route.unwrap_or_else(|| match head.headers.contains_key(ANTHROPIC_VERSION) {
        true => Format::Messages,
        false => Format::Chat,
    });
    let answered = match (&head.method, route) {
        (&Method::POST, Some(_)) if prefers_async(&head.headers) => {
            let edition = format.is_anthropic().then(|| edition(&head.headers));
            let accepted =
                Box::pin(gateway.submit(format, edition, key, intent(&head.headers), body));
            accepted.await.map(response::accepted)
        }
        (&Method::POST, Some(_)) => {
            let edition = format.is_anthropic().then(|| edition(&head.headers));
            gateway
                .call(format, edition, key, intent(&head.headers), body)
                .await
                .map(response::answered)
        }
        (_, Some(_)) => {
            Err(gateway.refuse(key, Refusal::new(Code::MethodNotAllowed, "This route takes POST.")))
        }
        _ if let Some(route) = background::route(path) => {
            Box::pin(background::answer(gateway, &route, (&head, body))).await
        }
        (&Method::GET | &Method::HEAD, _) if path == "/v1/status" => {
            let upstreams = Box::pin(gateway.status_for(key)).await;
            upstreams.map(|upstreams| {
                response::json(serde_json::json!({ "upstreams": upstreams }).to_string().into())
            })
        }
        (&Method::GET | &Method::HEAD, _) => look_up(gateway, key, path),
        _ => Err(no_route(gateway, key, path)),
    };
    let mut response = answered.unwrap_or_else(|rejection| response::rejected(format, &rejection));
    if format.is_anthropic() {
        response::repeat_id_for_anthropic(&mut response);
    }
    response
}

fn look_up(gateway: &Gateway, key: &str, path: &str) -> Result<Draft, Box<Rejection>> {
    let document = match (path, path.strip_prefix("/v1/models/")) {
        ("/readyz", _) if !gateway.is_ready() => {
            return Ok(response::text(StatusCode::SERVICE_UNAVAILABLE, "not ready\n"));
        }
        ("/healthz" | "/readyz", _) => return Ok(response::text(StatusCode::OK, "ok\n")),
        ("/v1/audit/checkpoint", _) => {
            return Ok(response::json(gateway.checkpoint(key)?.to_string().into()));
        }
        ("/v1/models", _) => models::list(gateway.models(key)?.iter().map(|alias| alias.as_str())),
        (_, Some(alias)) => models::model(
            gateway.model(key, &percent_decode_str(alias).decode_utf8_lossy())?.as_str(),
        ),
        _ => return Err(no_route(gateway, key, path)),
    };
    Ok(response::json(document.to_string().into()))
}

fn no_route(gateway: &Gateway, key: &str, path: &str) -> Box<Rejection> {
    let refusal = match path {
        "/v1/models" | "/v1/status" | "/v1/audit/checkpoint" | "/healthz" | "/readyz" => {
            Refusal::new(Code::MethodNotAllowed, "This route takes GET.")
        }
        _ => Refusal::new(
            Code::NotFound,
            "There is no such route. An OpenAI client's base URL should end in /v1, and an Anthropic client's should not.",
        )
        .quoting(path),
    };
    gateway.refuse(key, refusal)
}
