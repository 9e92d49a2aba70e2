//! The one door for a company's AI calls, inside your own process.
//!
//! A service that embeds Doorman is a node in its own right, with its own ledger and the master key.
//! Its calls are identified, routed, budgeted and recorded exactly as `doorman-server`'s are.
//!
//! ```no_run
//! use doorman::{Content, Doorman, Home, Intent};
//!
//! # async fn call(client_key: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let doorman = Doorman::builder(Home::locate(None)?)?.start().await?;
//! let request = r#"{"model": "chat", "messages": [{"role": "user", "content": "Hello"}]}"#;
//! let reply = doorman.chat(client_key, Intent::default(), request).await?;
//! if let Content::Whole(json) = reply.content {
//!     println!("{}", String::from_utf8_lossy(&json));
//! }
//! doorman.shutdown().await?;
//! # Ok(())
//! # }
//! ```
//!
//! [`Builder`] swaps any of the [`ports`], and [`Admin`] does what `doorman-admin` does.

mod admin;
mod config;
mod error;
mod home;
mod keys;
mod node;

pub use admin::{
    Admin, CredentialState, Finding, Initialized, Reached, Rotation, STARTERS, Tallied,
};
pub use config::{Config, ConfigError};
/// The traits behind which adapters stand, and the words that they use.
pub use doorman_core as ports;
pub use doorman_core::{Format, Rights};
pub use doorman_gateway::{
    Accepted, Considered, Content, Counter, Events, Gateway, Health, Intent, Listing, QueueStatus,
    Receipt, Rejection, Reply, UpstreamStatus,
};
pub use error::Error;
pub use home::Home;
pub use keys::forbid_core_dumps;
pub use node::{Builder, Doorman};
