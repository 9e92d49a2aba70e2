//! A service that embeds Doorman and swaps its ports.
#![cfg(test)]

mod routing;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use doorman::ports::ledger::{Completion, Durability, Entry, History, Ledger, LedgerDown};
use doorman::ports::*;
use doorman::{Admin, Content, Doorman, Home, Intent, Rights};
use http_body_util::{BodyExt, Full};
use tempfile::TempDir;

const CONFIG: &str = r#"
external = { enabled = true, monthly_budget_usd = 10 }
upstreams.near = { compute = "local", api = "vllm", url = "http://127.0.0.1:1/v1", lifecycle = { driver = "process", start = ["unused"], idle = "1h" } }
upstreams.far = { compute = "external", api = "openai", url = "http://127.0.0.1:1/v1", credential = "far" }
deployments.near = { upstream = "near", model = "n" }
deployments.far = { upstream = "far", model = "f", price = { input = 1, output = 1 } }
models.near.interactive_standard = ["near"]
models.far.interactive_standard = ["far"]
workflows.reply.external = true
modules.support = {}
"#;

/// Stands behind every port, and notes what is asked of each in order.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<Vec<String>>>);

impl Witness {
    fn note(&self, what: impl Into<String>) {
        self.0.lock().unwrap().push(what.into());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[async_trait]
impl Ledger for Witness {
    fn history(&self) -> History {
        History::default()
    }

    fn append(&self, entry: Entry) {
        match entry {
            Entry::Dispatch(dispatch) => {
                self.note(format!("dispatch {:?}", dispatch.credential_version))
            }
            Entry::Call(call) => self.note(format!("call {:?}", call.completion_status)),
            _ => {}
        }
    }

    async fn commit(&self, durability: Durability) -> Result<(), LedgerDown> {
        self.note(format!("{durability:?}"));
        Ok(())
    }

    fn is_writable(&self) -> bool {
        true
    }

    async fn close(&self) -> Result<(), LedgerDown> {
        self.note("close");
        Ok(())
    }
}

impl Egress for Witness {
    fn link(&self, _: Arc<Upstream>, _: &http::Uri) -> Result<Arc<dyn Link>, LinkError> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Link for Witness {
    async fn send(&self, request: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError> {
        self.note("send");
        let answer = match String::from_utf8_lossy(&request.into_outbound().body.joined())
            .contains("stream")
        {
            true => {
                "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"
            }
            false => r#"{"choices":[],"usage":{"prompt_tokens":2,"completion_tokens":1}}"#,
        };
        let body = Box::pin(Full::new(answer.into()).map_err(|never| match never {}));
        Ok(Answer {
            status: 200,
            request_id: None,
            retry_after: None,
            has_spilled: false,
            service_tier: None,
            body,
        })
    }

    async fn probe(&self, _: Probe) -> Result<u16, SendError> {
        Ok(200)
    }
}

impl Credentials for Witness {
    fn current(&self, _: &Name) -> Option<Arc<Credential>> {
        Some(Arc::new(Credential { version: 7, secret: "from elsewhere".into() }))
    }
}

impl Sanitizer for Witness {
    fn scrub(
        &self,
        _: doorman::ports::Draft<'_>,
        _: &ModuleId,
        _: &Leeway,
    ) -> Result<Scrub, Refusal> {
        self.note("scrub");
        Ok(Scrub::default())
    }

    fn conceal(&self, _: &str) -> Option<String> {
        None
    }
}

impl Compute for Witness {
    fn driver(&self, _: &Name, _: &Means, _: Arc<dyn Link>) -> Result<Box<dyn Driver>, LinkError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Driver for Witness {
    async fn start(&mut self) -> Result<(), DriverError> {
        self.note("start");
        Ok(())
    }

    async fn stop(&mut self) -> Result<(), DriverError> {
        self.note("stop");
        Ok(())
    }

    async fn is_running(&mut self) -> Option<bool> {
        Some(false)
    }
}

async fn start(folder: &TempDir, witness: &Witness) -> (Doorman, String) {
    let path = |name| folder.path().join(name);
    let home =
        Home { config_file: path("doorman.toml"), master_key_file: path("key"), audit_dir: None };
    Admin::init(home.clone(), CONFIG, "test".into()).await.unwrap();
    let rights = Rights {
        modules: ["support".parse().unwrap()].into(),
        workflows: ["reply".into()].into(),
        ..Rights::default()
    };
    let (key, ..) =
        Admin::open(home.clone(), "test".into()).await.unwrap().create_key(rights).await.unwrap();
    std::fs::remove_file(path("key")).unwrap();

    let port = Arc::new(witness.clone());
    let builder = Doorman::builder(home).unwrap().ledger(port.clone()).egress(port.clone());
    let doorman = builder
        .sanitizer(port.clone())
        .compute(port.clone())
        .credentials(port)
        .start()
        .await
        .unwrap();
    witness.take();
    (doorman, key)
}

#[tokio::test]
async fn an_embedded_call_is_recorded_before_it_is_sent_and_synced_if_external() {
    let (folder, witness) = (TempDir::new().unwrap(), Witness::default());
    let (doorman, key) = start(&folder, &witness).await;

    doorman.chat(&key, Intent::default(), r#"{"model":"near","messages":[]}"#).await.unwrap();
    assert_eq!(witness.take(), ["Synced", "start", "dispatch None", "Written", "send", "call Ok"]);
    let reply =
        doorman.chat(&key, Intent::default(), r#"{"model":"far","messages":[]}"#).await.unwrap();
    assert_eq!(witness.take(), ["scrub", "dispatch Some(7)", "Synced", "send", "call Ok"]);
    assert_eq!(reply.receipt.cost.unwrap().to_string(), "0.000003");

    doorman.shutdown().await.unwrap();
    assert_eq!(witness.take(), ["stop", "close"]);
}

#[tokio::test]
async fn an_embedded_call_is_held_to_its_key() {
    let (folder, witness) = (TempDir::new().unwrap(), Witness::default());
    let (doorman, key) = start(&folder, &witness).await;
    let claim = Intent { module: Some("billing".into()), ..Intent::default() };
    for (key, code) in [(key.as_str(), Code::ModuleNotAllowed), ("wrong", Code::InvalidApiKey)] {
        let refused = doorman.chat(key, claim.clone(), r#"{"model":"near","messages":[]}"#).await;
        assert_eq!(refused.err().unwrap().refusal.code, code);
    }
    assert_eq!(witness.take(), ["call Rejected"]);
}

#[tokio::test]
async fn an_embedded_stream_is_recorded_whether_it_is_read_or_dropped() {
    let (folder, witness) = (TempDir::new().unwrap(), Witness::default());
    let (doorman, key) = start(&folder, &witness).await;
    for ending in [Completion::Ok, Completion::ClientAborted] {
        let reply = doorman
            .chat(&key, Intent::default(), r#"{"model":"far","messages":[],"stream":true}"#)
            .await;
        let Content::Stream(mut events) = reply.unwrap().content else {
            panic!("a stream was asked for")
        };
        if ending == Completion::Ok {
            assert!(events.next().await.unwrap().ends_with(b"[DONE]\n\n"));
            assert_eq!(events.next().await, None);
        }
        drop(events);
        assert_eq!(witness.take().pop().unwrap(), format!("call {ending:?}"));
    }
}
