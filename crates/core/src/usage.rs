/// The tokens that one answer took.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    /// All input, cached tokens included.
    pub input: u64,
    /// The part of `input` that was read from the provider's cache.
    pub cache_read: u64,
    /// The part of `input` that was written to it.
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for longer, at a higher price.
    pub cache_write_long: u64,
    /// All output, reasoning included.
    pub output: u64,
    /// The part of `output` that was spent on reasoning.
    pub reasoning: u64,
}

impl Usage {
    /// Usage with no caching.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// With no part larger than what it is a part of, whatever an upstream reported.
    pub fn made_consistent(self) -> Self {
        let cache_read = self.cache_read.min(self.input);
        let cache_write = self.cache_write.min(self.input - cache_read);
        let cache_write_long = self.cache_write_long.min(cache_write);
        let reasoning = self.reasoning.min(self.output);
        Self { cache_read, cache_write, cache_write_long, reasoning, ..self }
    }

    /// A guess at the tokens in so many bytes of text, for when no count was reported.
    pub fn estimate_tokens(bytes: usize) -> u64 {
        bytes.div_ceil(4) as u64
    }
}
