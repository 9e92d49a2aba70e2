use std::io::{self, BufReader, Write};
use std::{net::SocketAddr, net::TcpStream, ops::Deref};

use serde_json::{Value, json};

use super::message::{self, Message};

/// A request, not yet sent.
#[derive(Clone)]
pub(crate) struct Call {
    address: SocketAddr,
    route: String,
    headers: Vec<(String, String)>,
    body: String,
}

impl Call {
    pub(crate) fn new(address: SocketAddr, route: &str) -> Self {
        Self { address, route: route.into(), headers: Vec::new(), body: String::new() }
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(one, _)| one != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(crate) fn key(self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    pub(crate) fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }

    pub(crate) fn field(self, name: &str, value: Value) -> Self {
        let mut body: Value = serde_json::from_str(&self.body).unwrap();
        body[name] = value;
        self.body(body)
    }

    pub(crate) fn saying(self, prompt: &str) -> Self {
        self.field("messages", json!([{"role": "user", "content": prompt}]))
    }

    pub(crate) fn streamed(self) -> Self {
        self.field("stream", json!(true))
    }

    /// Sends the head and the body, and reads nothing.
    pub(crate) fn begin(&self) -> TcpStream {
        self.try_begin().unwrap()
    }

    fn try_begin(&self) -> io::Result<TcpStream> {
        let mut head = format!("{} HTTP/1.1\r\nhost: doorman\r\n", self.route);
        if !self
            .headers
            .iter()
            .any(|(name, _)| name == "content-length" || name == "transfer-encoding")
        {
            head += &format!("content-length: {}\r\n", self.body.len());
        }
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut socket = TcpStream::connect(self.address)?;
        socket.write_all(format!("{head}\r\n{}", self.body).as_bytes())?;
        Ok(socket)
    }

    pub(crate) fn try_send(&self) -> io::Result<Response> {
        Response::try_read(self.try_begin()?)
    }

    pub(crate) fn send(&self) -> Response {
        Response::read(self.begin())
    }
}

pub(crate) struct Response {
    message: Message,
    socket: BufReader<TcpStream>,
    unread: String,
}

impl Deref for Response {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

impl Response {
    pub(crate) fn read(socket: TcpStream) -> Self {
        Self::try_read(socket).unwrap()
    }

    fn try_read(socket: TcpStream) -> io::Result<Self> {
        socket.set_read_timeout(Some(super::PATIENCE))?;
        let mut socket = BufReader::new(socket);
        Ok(Self { message: Message::read(&mut socket)?, socket, unread: String::new() })
    }

    pub(crate) fn status(&self) -> u16 {
        self.first_line[9..12].parse().unwrap()
    }

    pub(crate) fn id(&self) -> String {
        self.header("x-request-id").unwrap().to_owned()
    }

    /// Asserts that this is an error in OpenAI's shape, and gives its message.
    #[track_caller]
    pub(crate) fn refused(&self, status: u16, code: &str) -> String {
        let error = self.json()["error"].take();
        assert_eq!((self.status(), error["code"].as_str()), (status, Some(code)), "{}", self.body);
        assert!(error["type"].is_string() && error.get("param").is_some(), "{error}");
        error["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status(), 200, "{}", self.body);
        self
    }

    /// The next event of a stream, without its blank line.
    pub(crate) fn event(&mut self) -> Option<String> {
        while !self.unread.contains("\n\n") {
            let Some(chunk) = message::chunk(&mut self.socket).unwrap() else {
                assert_eq!(self.unread, "", "the stream ended inside an event");
                return None;
            };
            self.unread += &String::from_utf8(chunk).unwrap();
        }
        let (event, rest) = self.unread.split_once("\n\n").map(|(a, b)| (a.into(), b.into()))?;
        self.unread = rest;
        Some(event)
    }

    pub(crate) fn events(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.event()).collect()
    }
}
