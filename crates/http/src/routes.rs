use doorman_core::{Code, Refusal};
use doorman_gateway::{Gateway, Rejection};
use doorman_wire::chat;
use http::{Method, StatusCode};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;

use crate::request::{client_key, intent};
use crate::response::{self, Draft};

pub(crate) type Request = http::Request<Incoming>;

pub(crate) async fn answer(gateway: &Gateway, request: Request) -> Draft {
    let (head, body) = request.into_parts();
    let (key, path) = (client_key(&head.headers), head.uri.path());
    let answered = match (&head.method, path) {
        (&Method::POST, "/v1/chat/completions") => {
            gateway.chat(key, intent(&head.headers), body).await.map(response::answered)
        }
        (&Method::GET | &Method::HEAD, _) => look_up(gateway, key, path),
        _ => Err(no_route(gateway, key, path)),
    };
    answered.unwrap_or_else(|rejection| response::rejected(&rejection))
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
        ("/v1/models", _) => {
            chat::model_list(gateway.models(key)?.iter().map(|alias| alias.as_str()))
        }
        (_, Some(alias)) => chat::model(
            gateway.model(key, &percent_decode_str(alias).decode_utf8_lossy())?.as_str(),
        ),
        _ => return Err(no_route(gateway, key, path)),
    };
    Ok(response::json(document.to_string().into()))
}

fn no_route(gateway: &Gateway, key: &str, path: &str) -> Box<Rejection> {
    let refusal = match path {
        "/v1/chat/completions" => Refusal::new(Code::MethodNotAllowed, "This route takes POST."),
        "/v1/models" | "/v1/audit/checkpoint" | "/healthz" | "/readyz" => {
            Refusal::new(Code::MethodNotAllowed, "This route takes GET.")
        }
        _ => Refusal::new(
            Code::NotFound,
            "There is no such route. A client's base URL should end in /v1.",
        )
        .quoting(path),
    };
    gateway.refuse(key, refusal)
}
