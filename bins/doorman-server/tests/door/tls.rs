//! TLS in both directions, proxies, and HTTP/2.

use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use crate::rig::{Authority, Door, Home, Message, Upstream, config};

/// An upstream whose certificate a company CA signed, and a home that trusts that CA.
fn behind_company_ca() -> (Upstream, Home) {
    let authority = Authority::new();
    let upstream = Upstream::over_tls(authority.server());
    let home = Home::with(
        &config(&upstream).replace("credential =", "ca_file = \"ca.pem\"\ncredential ="),
    );
    fs::write(home.data("ca.pem"), format!("\u{feff}{}", authority.root.replace('\n', "\r\n")))
        .unwrap();
    (upstream, home)
}

#[test]
fn an_external_call_over_tls_carries_the_vaults_credential() {
    let (upstream, home) = behind_company_ca();
    let door = Door::open(home);
    let secret = crate::rig::fake_secret();
    door.admin_reading("rotate-key provider", &secret);
    door.chat("outside").send().ok();
    assert_eq!(door.chat("outside").streamed().send().ok().events().len(), 5);
    assert!(
        upstream
            .chats()
            .iter()
            .all(|chat| chat.header("authorization") == Some(&format!("Bearer {secret}")))
    );

    // The local upstream is the same server, without the `ca_file`.
    assert!(
        door.chat("chat")
            .send()
            .refused(502, "upstream_error")
            .contains("not trusted; if a company CA")
    );
    assert_eq!(upstream.chats().len(), 2);
}

#[test]
fn the_systems_roots_are_trusted() {
    let (_upstream, mut home) = behind_company_ca();
    let roots = fs::read_to_string(home.data("ca.pem")).unwrap().replace('\u{feff}', "");
    fs::write(home.path("system.pem"), roots).unwrap();
    home.env.push(("SSL_CERT_FILE", home.path("system.pem").display().to_string()));
    Door::open(home).chat("chat").send().ok();
}

/// A proxy that tunnels to `upstream` only, and the requests that it saw.
fn proxy_to(upstream: SocketAddr) -> (SocketAddr, Arc<Mutex<Vec<Message>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, seen) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let requests = seen.clone();
    thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let request = Message::read(&mut BufReader::new(&near)).unwrap();
            let may_pass = request.header("proxy-authorization") == Some("Basic YTpi");
            seen.lock().unwrap().push(request);
            near.write_all(if may_pass {
                b"HTTP/1.1 200 OK\r\n\r\n"
            } else {
                b"HTTP/1.1 407 No\r\n\r\n"
            })
            .unwrap();
            let far = TcpStream::connect(upstream).unwrap();
            for (from, to) in [(&near, &far), (&far, &near)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address, requests)
}

#[test]
fn https_proxy_and_no_proxy_are_obeyed() {
    for (login, no_proxy, status, tunnels) in [
        ("a:b@", "example.com, 192.0.2.0/24", 200, 1),
        ("a:b@", "example.com, 127.0.0.0/8", 200, 0),
        ("", "", 502, 3),
    ] {
        let (upstream, mut home) = behind_company_ca();
        let (proxy, seen) = proxy_to(upstream.address);
        home.env =
            vec![("HTTPS_PROXY", format!("http://{login}{proxy}")), ("NO_PROXY", no_proxy.into())];
        let door = Door::open(home);
        let reply = door.chat("outside").send();
        let seen = seen.lock().unwrap();
        assert_eq!((reply.status(), seen.len()), (status, tunnels), "{}", reply.body);
        assert!(
            seen.iter()
                .all(|request| request.first_line
                    == format!("CONNECT {} HTTP/1.1", upstream.address))
        );
        assert!(seen.iter().all(|request| request.header("authorization").is_none()));
        assert_eq!(reply.body.contains("the proxy failed: it answered 407"), status == 502);
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_never_gone_round() {
    let (_upstream, mut home) = behind_company_ca();
    home.env.push(("https_proxy", "socks5://127.0.0.1:1".into()));
    assert!(home.admin_fails("check", "").contains("HTTPS_PROXY must be"));
}

async fn stream_over_http2(
    door: &Door,
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) {
    let handshake =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(socket));
    let (mut sender, connection) = handshake.await.unwrap();
    tokio::spawn(connection);
    let request = hyper::Request::post("https://localhost/v1/chat/completions")
        .header("x-api-key", &door.key);
    let body = Full::new(Bytes::from(r#"{"model":"chat","messages":[],"stream":true}"#));
    let response = sender.send_request(request.body(body).unwrap()).await.unwrap();
    assert_eq!((response.status().as_u16(), response.version()), (200, hyper::Version::HTTP_2));
    assert!(response.collect().await.unwrap().to_bytes().ends_with(b"data: [DONE]\n\n"));
}

#[tokio::test]
async fn the_server_speaks_http2_in_clear() {
    let door = Door::before(&Upstream::answering());
    stream_over_http2(&door, tokio::net::TcpStream::connect(door.address).await.unwrap()).await;
}

#[tokio::test]
async fn the_server_speaks_both_versions_over_tls() {
    let authority = Authority::new();
    let tls = "tls = { certificate = \"chain.pem\", key = \"key.pem\" }";
    let home = Home::with(&format!("{tls}\n{}", config(&Upstream::answering())));
    fs::write(home.data("chain.pem"), &authority.certificate).unwrap();
    fs::write(home.data("key.pem"), &authority.key).unwrap();
    let door = Door::open(home);
    let name = || "localhost".try_into().unwrap();

    let socket = tokio::net::TcpStream::connect(door.address).await.unwrap();
    stream_over_http2(
        &door,
        TlsConnector::from(authority.client("h2")).connect(name(), socket).await.unwrap(),
    )
    .await;

    let session = rustls::ClientConnection::new(authority.client("http/1.1"), name()).unwrap();
    let mut socket = rustls::StreamOwned::new(session, TcpStream::connect(door.address).unwrap());
    socket.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    assert_eq!(Message::read(&mut BufReader::new(socket)).unwrap().body, "ok\n");
}
