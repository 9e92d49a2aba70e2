//! What is measured, and what Doorman must reach.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Row {
    /// A 300-byte chat on 64 connections
    Small,
    /// The same, scrubbed and synced, with new text in every call
    SmallExternal,
    /// 100 KB in 50 messages on 16 connections
    Large,
    /// The same, scrubbed and synced, with new text in every call
    LargeExternal,
    /// 200 events, each its own write, on 16 connections
    Stream,
    /// Small chats from 100,000 keys of 10,000 modules in turn, beside those of one key
    ManyKeys,
    /// The median time that a gateway adds to a small call on one connection
    Latency,
    /// Memory before the first call
    IdleMemory,
    /// Memory for each of 10,000 open streams
    OpenStreams,
}

pub(super) enum Target {
    TimesNginx(f64),
    AboveNginx(f64),
    AtMost(f64),
    TimesOneKey(f64),
}

/// The shape of a row's calls.
pub(super) struct Load {
    pub(super) connections: u32,
    pub(super) messages: usize,
    pub(super) message_bytes: usize,
    pub(super) streamed: bool,
    pub(super) external: bool,
    /// Whether each call takes the endpoint's next key.
    pub(super) takes_turns: bool,
}

impl Row {
    pub(super) fn load(self) -> Load {
        let small = Load {
            connections: 64,
            messages: 1,
            message_bytes: 240,
            streamed: false,
            external: false,
            takes_turns: false,
        };
        let large = Load { connections: 16, messages: 50, message_bytes: 1970, ..small };
        match self {
            Self::Small | Self::IdleMemory => small,
            Self::SmallExternal => Load { external: true, ..small },
            Self::ManyKeys => Load { takes_turns: true, ..small },
            Self::Large => large,
            Self::LargeExternal => Load { external: true, ..large },
            Self::Stream | Self::OpenStreams => Load { connections: 16, streamed: true, ..small },
            Self::Latency => Load { connections: 1, ..small },
        }
    }

    pub(super) fn target(self) -> Target {
        match self {
            Self::Small => Target::TimesNginx(1.8),
            Self::SmallExternal => Target::TimesNginx(2.1),
            Self::Large => Target::TimesNginx(1.5),
            Self::LargeExternal => Target::TimesNginx(3.7),
            Self::Stream => Target::TimesNginx(1.1),
            Self::ManyKeys => Target::TimesOneKey(1.1),
            Self::Latency => Target::AboveNginx(50.0),
            Self::IdleMemory => Target::AtMost(20.0),
            Self::OpenStreams => Target::AtMost(50.0),
        }
    }

    /// The least that Doorman's calls a second may be, as a multiple of TensorZero's.
    pub(super) fn rate_target(self) -> Option<f64> {
        (self == Self::Small).then_some(3.5)
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Small => "CPU a call: small, local",
            Self::SmallExternal => "CPU a call: small, external",
            Self::Large => "CPU a call: large, local",
            Self::LargeExternal => "CPU a call: large, external",
            Self::Stream => "CPU a call: stream",
            Self::ManyKeys => "CPU a call: many keys",
            Self::Latency => "Added latency",
            Self::IdleMemory => "Idle memory",
            Self::OpenStreams => "Memory a stream",
        }
    }

    pub(super) fn unit(self) -> &'static str {
        match self {
            Self::IdleMemory => "MB",
            Self::OpenStreams => "KB",
            _ => "µs",
        }
    }
}
