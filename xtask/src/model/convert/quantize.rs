//! Q8_0: each block of 32 weights becomes a 16-bit scale and 32 signed bytes.

use anyhow::{Result, bail};
use half::f16;
use safetensors::Dtype;

use super::gguf::Encoding;

const BLOCK: usize = 32;

pub(super) fn encode(data: &[u8], dtype: Dtype, shape: &[usize]) -> Result<(Encoding, Vec<u8>)> {
    let weights = decode(data, dtype)?;
    Ok(match shape {
        [_, columns] if columns.is_multiple_of(BLOCK) => (Encoding::Q8_0, quantize(&weights)),
        // llama.cpp wants the norms in full precision, and a block cannot span two rows.
        _ => (Encoding::F32, weights.into_iter().flat_map(f32::to_le_bytes).collect()),
    })
}

fn decode(data: &[u8], dtype: Dtype) -> Result<Vec<f32>> {
    let pairs = data.as_chunks().0.iter();
    Ok(match dtype {
        Dtype::BF16 => pairs.map(|&[low, high]| f32::from_le_bytes([0, 0, low, high])).collect(),
        Dtype::F16 => pairs.map(|&pair| f16::from_le_bytes(pair).to_f32()).collect(),
        Dtype::F32 => data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        other => bail!("its weights are {other:?}, not BF16, F16 or F32"),
    })
}

fn quantize(weights: &[f32]) -> Vec<u8> {
    let mut blocks = Vec::with_capacity(weights.len() / BLOCK * (BLOCK + 2));
    for block in weights.as_chunks::<BLOCK>().0 {
        let scale = block.iter().fold(0.0, |largest, weight| weight.abs().max(largest)) / 127.0;
        blocks.extend(f16::from_f32(scale).to_le_bytes());
        // A block of zeros divides to NaN, which casts to zero.
        blocks.extend(block.iter().map(|weight| (weight / scale).round() as i8 as u8));
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_comes_back_within_half_a_step() {
        let weights: Vec<_> = (0..32).map(|index| (index as f32 - 20.0) * 0.013).collect();
        let block = quantize(&weights);
        let scale = f16::from_le_bytes([block[0], block[1]]).to_f32();
        assert_eq!((block.len(), block[2].cast_signed()), (34, -127));
        for (weight, byte) in weights.iter().zip(&block[2..]) {
            assert!((f32::from(byte.cast_signed()) * scale - weight).abs() < scale * 0.55);
        }
        assert_eq!(quantize(&[0.0; 32]), [0; 34]);
    }

    #[test]
    fn a_norm_keeps_full_precision_from_any_float() {
        let expected = (Encoding::F32, (-1.5_f32).to_le_bytes().to_vec());
        assert_eq!(encode(&[0xC0, 0xBF], Dtype::BF16, &[1]).unwrap(), expected);
        assert_eq!(encode(&[0x00, 0xBE], Dtype::F16, &[1]).unwrap(), expected);
        assert_eq!(encode(&expected.1, Dtype::F32, &[1]).unwrap(), expected);
        assert!(encode(&[1], Dtype::I8, &[1]).is_err());
    }
}
