//! Runs a model server as a child process: restarted when it dies, ready only when it says that it
//! is healthy, and never left behind.

mod child;
mod supervisor;

pub use supervisor::ProcessDriver;
