use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

/// The stored form. `postcard` has no schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
enum Sealed<'a> {
    V1 {
        nonce: [u8; 24],
        #[serde(with = "serde_bytes")]
        ciphertext: &'a [u8],
    },
}

/// What a seal is for. It is authenticated and not stored, so variants must keep their order.
#[derive(Serialize)]
pub(crate) enum Purpose<'a> {
    DataKey { name: &'a str },
    Credential { name: &'a str, version: u32 },
    SigningKey { version: u32 },
    Module { id: &'a str },
}

pub(crate) struct Key(pub(crate) Zeroizing<[u8; 32]>);

impl Key {
    pub(crate) fn random() -> Self {
        Self(Zeroizing::new(random()))
    }

    pub(crate) fn open_key(&self, purpose: &Purpose<'_>, sealed: &[u8]) -> Option<Self> {
        Some(Self(Zeroizing::new(self.open(purpose, sealed)?.as_slice().try_into().ok()?)))
    }

    pub(crate) fn seal(&self, purpose: &Purpose<'_>, clear: &[u8]) -> Vec<u8> {
        self.seal_with(random(), purpose, clear)
    }

    /// `nonce` must never go with other bytes or another purpose.
    pub(crate) fn seal_with(
        &self,
        nonce: [u8; 24],
        purpose: &Purpose<'_>,
        clear: &[u8],
    ) -> Vec<u8> {
        let payload = Payload { msg: clear, aad: &encode(purpose) };
        let ciphertext = self.cipher().encrypt(&nonce.into(), payload);
        encode(&Sealed::V1 { nonce, ciphertext: &ciphertext.expect("it takes up to 256 GB") })
    }

    pub(crate) fn open(&self, purpose: &Purpose<'_>, sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let Ok((Sealed::V1 { nonce, ciphertext }, [])) = postcard::take_from_bytes(sealed) else {
            return None;
        };
        let payload = Payload { msg: ciphertext, aad: &encode(purpose) };
        self.cipher().decrypt(&nonce.into(), payload).ok().map(Zeroizing::new)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.0).into())
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("writing to memory cannot fail")
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("nothing is safe without the system's randomness");
    bytes
}
