//! The GGUF container, version 3: metadata, an index of tensors, then their aligned data.

use std::io::{self, Write};

const VERSION: u32 = 3;
const ALIGNMENT: usize = 32;

pub(super) type Metadata = Vec<(&'static str, Value)>;

#[derive(Debug, PartialEq)]
pub(super) enum Value {
    U32(u32),
    I32(i32),
    F32(f32),
    Bool(bool),
    Text(String),
    /// All of one kind.
    List(Vec<Value>),
}

/// How a tensor's numbers are stored, numbered as in ggml.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Encoding {
    F32 = 0,
    Q8_0 = 8,
}

pub(super) struct Tensor {
    pub(super) name: String,
    /// Outermost dimension first, as in safetensors.
    pub(super) shape: Vec<usize>,
    pub(super) encoding: Encoding,
    pub(super) data: Vec<u8>,
}

pub(super) fn write(
    file: &mut impl Write,
    metadata: &Metadata,
    tensors: &[Tensor],
) -> io::Result<()> {
    let mut header = Header(b"GGUF".to_vec());
    header.word(VERSION);
    header.size(tensors.len());
    header.size(metadata.len());
    for (key, value) in metadata {
        header.text(key);
        header.word(value.kind());
        header.value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        header.text(&tensor.name);
        header.word(tensor.shape.len() as u32);
        tensor.shape.iter().rev().for_each(|&length| header.size(length));
        header.word(tensor.encoding as u32);
        header.size(offset);
        offset += tensor.data.len().next_multiple_of(ALIGNMENT);
    }
    for section in [&header.0].into_iter().chain(tensors.iter().map(|tensor| &tensor.data)) {
        file.write_all(section)?;
        file.write_all(&vec![0; section.len().next_multiple_of(ALIGNMENT) - section.len()])?;
    }
    Ok(())
}

impl Value {
    fn kind(&self) -> u32 {
        match self {
            Self::U32(_) => 4,
            Self::I32(_) => 5,
            Self::F32(_) => 6,
            Self::Bool(_) => 7,
            Self::Text(_) => 8,
            Self::List(_) => 9,
        }
    }
}

struct Header(Vec<u8>);

impl Header {
    fn word(&mut self, word: u32) {
        self.0.extend(word.to_le_bytes());
    }

    fn size(&mut self, size: usize) {
        self.0.extend((size as u64).to_le_bytes());
    }

    fn text(&mut self, text: &str) {
        self.size(text.len());
        self.0.extend(text.as_bytes());
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::U32(number) => self.word(*number),
            Value::I32(number) => self.word(number.cast_unsigned()),
            Value::F32(number) => self.word(number.to_bits()),
            Value::Bool(flag) => self.0.push(u8::from(*flag)),
            Value::Text(text) => self.text(text),
            Value::List(items) => {
                self.word(items.first().map_or(0, Value::kind));
                self.size(items.len());
                items.iter().for_each(|item| self.value(item));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_are_reversed_and_data_is_aligned() {
        let tensor = |name: &str, byte| Tensor {
            name: name.into(),
            shape: vec![1, 32],
            encoding: Encoding::Q8_0,
            data: vec![byte; 34],
        };
        let mut file = Vec::new();
        write(&mut file, &vec![], &[tensor("a", 0xAA), tensor("b", 0xBB)]).unwrap();

        // After 24 bytes of preamble, each index entry takes 41.
        let size_at = |at: usize| u64::from_le_bytes(file[at..at + 8].try_into().unwrap());
        assert_eq!([size_at(37), size_at(45)], [32, 1]);
        assert_eq!([size_at(57), size_at(98)], [0, 64]);
        assert_eq!(file[127..129], [0, 0xAA]);
        assert_eq!(file[191..193], [0, 0xBB]);
    }
}
