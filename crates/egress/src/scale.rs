//! Scales a Kubernetes workload, with the service account's token.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use doorman_core::{Credential, Departure, DriverError, LinkError, Reach, Scale, Workload};
use http::{HeaderMap, HeaderValue, Method, Uri, header};
use http_body_util::{BodyExt, Limited};

use crate::client::{Client, Content, bearer, unusable_url};

const MERGE_PATCH: HeaderValue = HeaderValue::from_static("application/merge-patch+json");
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const MOST_ANSWER_BYTES: usize = 1 << 20;

pub(crate) struct HttpScale {
    client: Client,
    path: Uri,
    token_file: PathBuf,
}

impl HttpScale {
    pub(crate) fn new(
        Workload { url, token_file, ca_file, .. }: &Workload,
    ) -> Result<Self, LinkError> {
        let farthest =
            if url.scheme_str() == Some("https") { Reach::Public } else { Reach::Loopback };
        Ok(Self {
            client: Client::new(url, farthest, ca_file.as_deref(), LONGEST_SILENCE)?,
            path: url.path_and_query().cloned().ok_or_else(unusable_url)?.into(),
            token_file: token_file.clone(),
        })
    }

    async fn ask(&self, method: Method, content: Option<Content>) -> Result<Bytes, DriverError> {
        let failed = |what: &dyn std::fmt::Display| {
            DriverError(format!("cannot be scaled: its Kubernetes API server {what}"))
        };
        // The kubelet replaces the file well before the token expires.
        let token = tokio::fs::read_to_string(&self.token_file).await;
        let token = token.map_err(|error| {
            DriverError(format!("cannot be scaled: its `token_file` cannot be read: {error}"))
        })?;
        let token = Arc::new(Credential { version: 1, secret: token.trim().into() });
        let headers = HeaderMap::from_iter([(
            header::AUTHORIZATION,
            bearer(&token).map_err(|error| failed(&error))?,
        )]);
        let mut request = self.client.request(&self.path, headers, content);
        *request.method_mut() = method;
        let answer = self
            .client
            .send(request, Some(token), Departure::default())
            .await
            .map_err(|error| failed(&error))?;
        match answer.status {
            200 => Limited::new(answer.body, MOST_ANSWER_BYTES)
                .collect()
                .await
                .map(|body| body.to_bytes())
                .map_err(|error| failed(&error)),
            401 => Err(failed(&"refused the token")),
            403 => Err(failed(
                &"answered 403; the service account needs `get` and `patch` on the workload's `scale`",
            )),
            404 => Err(failed(&"has no such workload")),
            status => Err(failed(&format_args!("answered {status}"))),
        }
    }
}

#[async_trait]
impl Scale for HttpScale {
    async fn pods(&self) -> Result<u32, DriverError> {
        let scale: serde_json::Value =
            serde_json::from_slice(&self.ask(Method::GET, None).await?).unwrap_or_default();
        // Kubernetes leaves out a zero.
        let pods = scale["spec"]["replicas"].as_u64().unwrap_or(0).try_into().ok();
        pods.filter(|_| scale["kind"] == "Scale")
            .ok_or_else(|| DriverError("has an `api_server` that gave no scale".into()))
    }

    async fn set_pods(&self, pods: u32) -> Result<(), DriverError> {
        let patch = Bytes::from(format!(r#"{{"spec":{{"replicas":{pods}}}}}"#));
        self.ask(Method::PATCH, Some((patch.into(), MERGE_PATCH))).await.map(drop)
    }
}
