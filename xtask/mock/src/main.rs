//! `doorman-mock ADDRESS whole|stream|held INPUTS` gives every call of one API the same reply, prepared in advance.

mod batch;
mod reply;

use std::error::Error;
use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

const BACKLOG: u32 = 4096;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = "usage: doorman-mock ADDRESS whole|stream|held INPUTS";
    let [address, kind, inputs] = arguments.as_slice() else { return Err(usage.into()) };
    let replies = match kind.as_str() {
        "whole" => reply::whole(inputs.parse()?),
        "stream" => reply::streams(),
        "held" => reply::streams()
            .into_iter()
            .map(|(path, writes)| (path, writes[..4].to_vec()))
            .collect(),
        _ => return Err(usage.into()),
    };
    let replies = &*replies.leak();
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let socket = TcpSocket::new_v4()?;
        socket.bind(address.parse()?)?;
        let listener = socket.listen(BACKLOG)?;
        loop {
            tokio::spawn(serve(listener.accept().await?.0, replies));
        }
    })
}

async fn serve(mut connection: TcpStream, replies: &[reply::Reply]) -> io::Result<()> {
    // Otherwise the kernel would merge the events again.
    connection.set_nodelay(true)?;
    let mut received = Vec::with_capacity(4096);
    loop {
        let length = loop {
            match request_length(&received)? {
                Some(length) if length <= received.len() => break length,
                _ if connection.read_buf(&mut received).await? == 0 => return Ok(()),
                _ => {}
            }
        };
        let path = received.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
        if let Some((_, writes)) = replies.iter().find(|(end, _)| path.ends_with(end.as_bytes())) {
            for write in writes {
                connection.write_all(write.as_bytes()).await?;
            }
        } else {
            // What is for no batch is a health check.
            let answer = batch::answer(&received[..length]).unwrap_or_else(reply::models);
            connection.write_all(answer.as_bytes()).await?;
        }
        received.drain(..length);
    }
}

/// The length of the first request with its body, once all of its head has come.
fn request_length(received: &[u8]) -> io::Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(head) = request.parse(received).map_err(io::Error::other)?
    else {
        return Ok(None);
    };
    let header =
        |name| request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
    if header("transfer-encoding").is_some() {
        eprintln!("doorman-mock: a request must have a content-length");
        return Err(io::ErrorKind::Unsupported.into());
    }
    let body = header("content-length")
        .map_or(Ok(0), |header| String::from_utf8_lossy(header.value).parse())
        .map_err(io::Error::other)?;
    Ok(Some(head + body))
}
