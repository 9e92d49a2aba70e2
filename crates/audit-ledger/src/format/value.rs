//! One field's value as JSON.

use std::sync::Arc;

use doorman_core::ledger::TierOutcome;
use doorman_core::{ComputeTier, KeyId, ModuleId, Name, RequestId, ServiceTier, Usd};
use serde::Serialize;

pub(super) trait Value {
    fn write(&self, out: &mut Vec<u8>);

    /// Inlined, so that `name` is copied as a constant.
    #[inline(always)]
    fn put(&self, name: &str, out: &mut Vec<u8>) {
        out.extend_from_slice(name.as_bytes());
        self.write(out);
    }
}

impl<T: Value> Value for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write(out));
    }

    #[inline(always)]
    fn put(&self, name: &str, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.put(name, out));
    }
}

/// For a type that is rare, or no faster by hand.
pub(super) struct BySerde<T>(pub(super) T);

impl<T: Serialize> Value for BySerde<T> {
    fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(out, &self.0).expect("an entry is plain data");
    }
}

macro_rules! values {
    ($($($type:ty),* => |$value:ident, $out:ident| $write:expr;)*) => {
        $($(impl Value for $type {
            fn write(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write
            }
        })*)*
    };
}

values! {
    bool, u32, u64 => |value, out| BySerde(value).write(out);
    &str, String, Box<str>, Arc<str> => |text, out| escaped(text, out);
    Name, KeyId, ModuleId => |name, out| escaped(name.as_str(), out);
    ServiceTier, ComputeTier, TierOutcome => |word, out| quoted(word.as_str().as_bytes(), out);
    RequestId => |id, out| quoted(&id.spelled(), out);
    Usd => |amount, out| quoted(amount.spelled(&mut [0; _]).as_bytes(), out);
}

fn escaped(text: &str, out: &mut Vec<u8>) {
    // With no early exit, this is vectorized.
    let needs_escapes = |any, byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\');
    match text.bytes().fold(false, needs_escapes) {
        true => BySerde(text).write(out),
        false => quoted(text.as_bytes(), out),
    }
}

#[inline]
fn quoted(plain: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(plain);
    out.push(b'"');
}
