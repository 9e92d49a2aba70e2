//! The routes of jobs, files and batches.

use doorman_core::{Code, Refusal};
use doorman_gateway::{Counter, Gateway, Listing, Rejection};
use http::{Method, request::Parts};
use hyper::body::Incoming;
use serde_json::Value;

use crate::request::{client_key, edition, intent};
use crate::response::{self, Draft};
use crate::upload;

/// The segments after `/v1/`, if it is one of these routes.
pub(crate) fn route(path: &str) -> Option<Vec<&str>> {
    let segments: Vec<_> = path.strip_prefix("/v1/")?.split('/').collect();
    let is_ours = matches!(
        segments[..],
        ["jobs" | "batches", _, "cancel"]
            | ["files", _, "content"]
            | ["jobs" | "batches" | "files"]
            | ["jobs" | "batches" | "files", _]
    );
    is_ours.then_some(segments)
}

pub(crate) async fn answer(
    gateway: &Gateway,
    route: &[&str],
    (head, body): (&Parts, Incoming),
) -> Result<Draft, Box<Rejection>> {
    let key = client_key(&head.headers);
    let answered = match intent(&head.headers).and_then(|intent| Ok((intent, listing(head)?))) {
        Ok((intent, listing)) => {
            let patience = gateway.limits().client_timeout;
            serve(&gateway.counter(key, intent)?, route, (head, body), (&listing, patience)).await
        }
        Err(refusal) => Err(refusal),
    };
    answered.map_err(|refusal| gateway.refuse(key, refusal))
}

async fn serve(
    counter: &Counter,
    route: &[&str],
    (head, body): (&Parts, Incoming),
    (listing, patience): (&Listing, std::time::Duration),
) -> Result<Draft, Refusal> {
    let object: Value = match (&head.method, route) {
        (&Method::GET, ["jobs"]) => counter.jobs(listing).await?,
        (&Method::GET, ["jobs", id]) => return counter.job(id).await.map(response::json),
        (&Method::POST, ["jobs", id, "cancel"]) | (&Method::DELETE, ["jobs", id]) => {
            return counter.cancel_job(id).await.map(response::json);
        }
        (&Method::POST, ["files"]) => upload::receive(counter, (head, body), patience).await?,
        (&Method::GET, ["files"]) => counter.files(listing).await?,
        (&Method::GET, ["files", id]) => counter.file(id).await?,
        (&Method::GET, ["files", id, "content"]) => {
            return counter.content(id).await.map(response::file);
        }
        (&Method::DELETE, ["files", id]) => counter.delete_file(id).await?,
        (&Method::POST, ["batches"]) => counter.create_batch(edition(&head.headers), body).await?,
        (&Method::GET, ["batches"]) => counter.batches(listing).await?,
        (&Method::GET, ["batches", id]) => counter.batch(id).await?,
        (&Method::POST, ["batches", id, "cancel"]) => counter.cancel_batch(id).await?,
        (&Method::POST, ["jobs"]) => {
            let message =
                "A job is made by sending any call with the header `Prefer: respond-async`.";
            return Err(Refusal::new(Code::MethodNotAllowed, message));
        }
        _ => {
            return Err(Refusal::new(
                Code::MethodNotAllowed,
                "This route does not take that method.",
            ));
        }
    };
    Ok(response::json(object.to_string().into()))
}

/// Each value is an id, a number or a word, so none needs decoding.
fn listing(head: &Parts) -> Result<Listing, Refusal> {
    let mut listing = Listing::default();
    let pairs =
        head.uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    for (name, value) in pairs.filter(|(_, value)| !value.is_empty()) {
        match name {
            "after" => listing.after = Some(value.into()),
            "status" | "purpose" => listing.only = Some(value.into()),
            "order" => listing.is_ascending = value == "asc",
            "limit" => {
                let no_number =
                    |_| Refusal::new(Code::InvalidRequest, "`limit` must be a whole number.");
                listing.limit = Some(value.parse().map_err(no_number)?);
            }
            _ => {}
        }
    }
    Ok(listing)
}
