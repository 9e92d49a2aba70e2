//! Posts notices, signed as the Standard Webhooks specification says and OpenAI's SDKs check.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use doorman_core::jobs::Subject;
use doorman_core::{Credential, Herald, Notice, SendError};
use http::{HeaderMap, HeaderName};
use jiff::Timestamp;
use secrecy::ExposeSecret;

use crate::{Webhook, link::JSON};

const TIMEOUT: Duration = Duration::from_secs(10);

#[async_trait]
impl Herald for Webhook {
    async fn tell(
        &self,
        Notice { subject, state, ended_at }: Notice,
        secret: Arc<Credential>,
        now: Timestamp,
    ) -> Result<u16, SendError> {
        let kind = if matches!(subject, Subject::Job(_)) { "job" } else { "batch" };
        // The same in each try, so that a receiver can drop repeats.
        let id = format!("evt_{subject}_{}", ended_at.as_millisecond());
        let event = serde_json::json!({
            "id": id,
            "object": "event",
            "type": format!("{kind}.{state}"),
            "created_at": ended_at.as_second(),
            "data": { "id": subject.to_string() },
        })
        .to_string();
        let sent_at = now.as_second().to_string();
        let signature = sign(secret.secret.expose_secret(), &format!("{id}.{sent_at}.{event}"));
        let headers =
            [("webhook-id", id), ("webhook-timestamp", sent_at), ("webhook-signature", signature)];
        let headers: HeaderMap = headers
            .into_iter()
            .filter_map(|(name, value)| {
                Some((HeaderName::from_static(name), value.try_into().ok()?))
            })
            .collect();
        let posted = self.send(headers, (bytes::Bytes::from(event).into(), JSON), None);
        tokio::time::timeout(TIMEOUT, posted).await.map_err(|_| SendError::TimedOut)?
    }
}

fn sign(secret: &str, signed: &str) -> String {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, decoded.as_deref().unwrap_or(secret.as_bytes()));
    format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
}
