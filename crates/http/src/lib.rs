//! Doorman's HTTP server: HTTP/1.1 and 2, with optional TLS. It only translates between HTTP and
//! the [`Gateway`](doorman_gateway::Gateway), and keeps slow and surplus connections in check.

mod activity;
mod background;
mod connection;
mod request;
mod response;
mod routes;
mod server;
mod socket;
mod tls;
mod upload;

pub use server::{Server, ServerError, Settings};
pub use tls::TlsFiles;
