//! A strict stand-in for a server that speaks OpenAI's chat API, scripted by each test.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::{thread, time::Duration};

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::Message;

const CHAT: &str = "POST /v1/chat/completions HTTP/1.1";

trait Socket: Read + Write {}
impl<T: Read + Write> Socket for T {}

pub(crate) struct Upstream {
    pub(crate) address: SocketAddr,
    is_tls: bool,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    posts: Mutex<Vec<Message>>,
    connections: AtomicUsize,
    closed: AtomicUsize,
}

type Script = dyn Fn(&mut Exchange<'_>) -> io::Result<()> + Send + Sync;

impl Upstream {
    pub(crate) fn answering() -> Self {
        Self::scripted(|exchange| exchange.answer())
    }

    pub(crate) fn scripted(
        script: impl Fn(&mut Exchange<'_>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::start(None, Arc::new(script))
    }

    /// It answers one call for each message that it is sent.
    pub(crate) fn gated() -> (Self, mpsc::Sender<()>) {
        let (open, gate) = mpsc::channel();
        let gate = Mutex::new(gate);
        let upstream = Self::scripted(move |exchange| {
            if exchange.request.first_line.starts_with("POST") {
                _ = gate.lock().unwrap().recv();
            }
            exchange.answer()
        });
        (upstream, open)
    }

    pub(crate) fn over_tls(config: Arc<ServerConfig>) -> Self {
        Self::start(Some(config), Arc::new(|exchange| exchange.answer()))
    }

    fn start(tls: Option<Arc<ServerConfig>>, script: Arc<Script>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = Self {
            address: listener.local_addr().unwrap(),
            is_tls: tls.is_some(),
            seen: Arc::default(),
        };
        let seen = upstream.seen.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                seen.connections.fetch_add(1, SeqCst);
                let (tls, script, seen) = (tls.clone(), script.clone(), seen.clone());
                thread::spawn(move || {
                    _ = serve(&socket, tls, &*script, &seen);
                    seen.closed.fetch_add(1, SeqCst);
                });
            }
        });
        upstream
    }

    pub(crate) fn url(&self) -> String {
        format!("{}://{}/v1", if self.is_tls { "https" } else { "http" }, self.address)
    }

    pub(crate) fn chats(&self) -> Vec<Message> {
        self.posts().into_iter().filter(|post| post.first_line == CHAT).collect()
    }

    pub(crate) fn posts(&self) -> Vec<Message> {
        self.seen.posts.lock().unwrap().clone()
    }

    pub(crate) fn connections(&self) -> usize {
        self.seen.connections.load(SeqCst)
    }

    pub(crate) fn wait_for_chats(&self, count: usize) {
        super::eventually("the calls arrive", || {
            (self.seen.posts.lock().unwrap().len() >= count).then_some(())
        });
    }

    pub(crate) fn wait_until_hung_up(&self) {
        super::eventually("the upstream's connections close", || {
            (self.seen.closed.load(SeqCst) == self.connections()).then_some(())
        });
    }
}

fn serve(
    tcp: &TcpStream,
    tls: Option<Arc<ServerConfig>>,
    script: &Script,
    seen: &Seen,
) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    let socket: Box<dyn Socket> = match tls {
        Some(config) => {
            Box::new(StreamOwned::new(ServerConnection::new(config).unwrap(), tcp.try_clone()?))
        }
        None => Box::new(tcp.try_clone()?),
    };
    let mut socket = BufReader::new(socket);
    loop {
        let request = Message::read(&mut socket)?;
        let mut exchange = Exchange { request, socket: &mut socket, tcp };
        if exchange.request.first_line.starts_with("POST") {
            seen.posts.lock().unwrap().push(exchange.request.clone());
        }
        if exchange.request.first_line == CHAT
            && let Some(complaint) = complaint(&exchange.request)
        {
            exchange.error(400, complaint)?;
            continue;
        }
        script(&mut exchange)?;
    }
}

/// What OpenAI would refuse.
fn complaint(request: &Message) -> Option<&'static str> {
    let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
    [
        (
            request.header("content-type") != Some("application/json"),
            "the content type must be JSON",
        ),
        (
            !body["model"].is_string() || !body["messages"].is_array(),
            "model and messages are required",
        ),
        (
            body.get("stream_options").is_some() && body["stream"] != true,
            "stream_options needs stream",
        ),
        (body.get("metadata").is_some() && body["store"] != true, "metadata needs store"),
    ]
    .into_iter()
    .find_map(|(applies, complaint)| applies.then_some(complaint))
}

/// One request, and ways to answer it. Returning an error closes the connection.
pub(crate) struct Exchange<'a> {
    pub(crate) request: Message,
    socket: &'a mut BufReader<Box<dyn Socket>>,
    tcp: &'a TcpStream,
}

impl Exchange<'_> {
    pub(crate) fn prompt(&self) -> String {
        let body: Value = serde_json::from_str(&self.request.body).unwrap_or_default();
        body["messages"][0]["content"].as_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn bearer(&self) -> String {
        self.request
            .header("authorization")
            .unwrap_or_default()
            .trim_start_matches("Bearer ")
            .to_owned()
    }

    /// Says "Hello there", for 100 tokens in (40 of them cached) and 5 out.
    pub(crate) fn answer(&mut self) -> io::Result<()> {
        match self.request.first_line.as_str() {
            "GET /v1/models HTTP/1.1" | "GET /health HTTP/1.1" => {
                self.reply(200, "", r#"{"data":[]}"#)
            }
            CHAT if self.request.json()["stream"] == true => {
                self.open_stream()?;
                self.deltas(&["Hello", " there"])?;
                self.finish()
            }
            CHAT => self.say("Hello there"),
            _ => self.error(404, "no such route"),
        }
    }

    pub(crate) fn say(&mut self, text: &str) -> io::Result<()> {
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
        let body = json!({"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage()});
        self.reply(200, "x-request-id: theirs\r\n", &body.to_string())
    }

    pub(crate) fn error(&mut self, status: u16, message: &str) -> io::Result<()> {
        let body = json!({"error": {"message": message, "type": "error", "param": null, "code": "theirs"}});
        self.reply(status, "", &body.to_string())
    }

    pub(crate) fn reply(&mut self, status: u16, headers: &str, body: &str) -> io::Result<()> {
        let head = format!("HTTP/1.1 {status} X\r\ncontent-type: application/json\r\n{headers}");
        self.write(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
    }

    pub(crate) fn open_stream(&mut self) -> io::Result<()> {
        self.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")?;
        self.choice(json!({"role": "assistant", "content": ""}), Value::Null)
    }

    pub(crate) fn deltas(&mut self, texts: &[&str]) -> io::Result<()> {
        texts.iter().try_for_each(|text| self.choice(json!({ "content": text }), Value::Null))
    }

    pub(crate) fn finish(&mut self) -> io::Result<()> {
        self.choice(json!({}), json!("stop"))?;
        if self.request.json()["stream_options"]["include_usage"] == true {
            self.event(json!({"id": "c", "object": "chat.completion.chunk", "choices": [], "usage": usage()}))?;
        }
        self.write(b"e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n")
    }

    fn choice(&mut self, delta: Value, finish_reason: Value) -> io::Result<()> {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
        self.event(json!({"id": "c", "object": "chat.completion.chunk", "choices": [choice], "usage": null}))
    }

    pub(crate) fn event(&mut self, data: Value) -> io::Result<()> {
        self.chunk(format!("data: {data}\n\n").as_bytes())
    }

    /// An empty chunk ends the body.
    pub(crate) fn chunk(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.socket.get_mut().write_all(bytes)?;
        self.socket.get_mut().flush()
    }

    pub(crate) fn reset(&mut self) -> io::Result<()> {
        socket2::SockRef::from(self.tcp).set_linger(Some(Duration::ZERO))?;
        Err(io::ErrorKind::ConnectionReset.into())
    }

    /// Stays silent until Doorman closes the connection.
    pub(crate) fn hang(&mut self) -> io::Result<()> {
        self.socket.fill_buf()?;
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

fn usage() -> Value {
    json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 40}})
}
