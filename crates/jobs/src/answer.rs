use doorman_core::RequestId;
use serde::{Deserialize, Serialize};

/// The result of a job that is a call: what a caller who waited would have got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer<'a> {
    /// The HTTP status.
    pub status: u16,
    /// The run that got it.
    pub request_id: RequestId,
    /// The JSON of the answer or the error.
    #[serde(with = "serde_bytes")]
    pub body: &'a [u8],
}

/// The stored form. `postcard` has no schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
enum Kept<'a> {
    #[serde(borrow)]
    V1(Answer<'a>),
}

impl<'a> Answer<'a> {
    /// As a job keeps it.
    pub fn kept(self) -> Vec<u8> {
        postcard::to_stdvec(&Kept::V1(self)).expect("writing to memory cannot fail")
    }

    /// Reads what [`Answer::kept`] gave.
    pub fn read(kept: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(kept).ok().map(|Kept::V1(answer)| answer)
    }

    /// Adds its body to a line. In valid JSON, a line break can only be white space.
    pub(crate) fn write_body(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(self.body);
        out[start..]
            .iter_mut()
            .filter(|byte| matches!(byte, b'\r' | b'\n'))
            .for_each(|byte| *byte = b' ');
    }
}
