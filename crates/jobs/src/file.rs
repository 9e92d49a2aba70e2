//! Files, which go in and out a chunk at a time.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::jobs::{File, FileId, Source};
use doorman_core::{Code, ModuleId, Refusal, StoreError};

use crate::batch::Report;
use crate::queue::after;
use crate::{Queue, unavailable};

/// The largest file, which is what the most generous provider takes.
pub const MOST_FILE_BYTES: u64 = 256 << 20;

const CHUNK_BYTES: usize = 1 << 20;
const MOST_BYTES_OF_A_MODULE: u64 = 100 << 30;
const MOST_FILES_OF_A_MODULE: usize = 10_000;

/// What is left of an upload that was given up is destroyed after this.
const LONGEST_UPLOAD: Duration = Duration::from_hours(24);

/// A file that is arriving.
pub struct Upload {
    queue: Arc<Queue>,
    file: File,
    chunk: Vec<u8>,
    chunks: u32,
}

/// A file that is being read.
pub struct Download {
    queue: Arc<Queue>,
    file: File,
    chunks: u32,
    bytes: u64,
    report: Option<Report>,
}

impl Queue {
    /// Begins a file of `module`.
    pub async fn upload(self: &Arc<Self>, module: ModuleId) -> Result<Upload, Refusal> {
        let now = self.clock.now();
        let mut kept = self.store.files(&module, now).await.map_err(unavailable)?;
        kept.retain(|file| file.source == Source::Upload);
        let bytes: u64 = kept.iter().map(|file| file.bytes).sum();
        if kept.len() >= MOST_FILES_OF_A_MODULE || bytes >= MOST_BYTES_OF_A_MODULE {
            let message = "A module can keep 10,000 uploads, of 100 GB in all. Delete some first.";
            return Err(Refusal::new(Code::RequestTooLarge, message));
        }
        let file = File {
            id: FileId::next(),
            module,
            name: Vec::new(),
            bytes: 0,
            source: Source::Arriving,
            created_at: now,
            expires_at: after(now, LONGEST_UPLOAD),
        };
        self.store.keep_file(&file).await.map_err(unavailable)?;
        Ok(Upload { queue: self.clone(), file, chunk: Vec::new(), chunks: 0 })
    }

    /// Begins to read `file`.
    pub fn download(self: &Arc<Self>, file: File) -> Download {
        Download { queue: self.clone(), report: Report::of(file.source), file, chunks: 0, bytes: 0 }
    }

    /// Hides `file` at once, and has its content destroyed.
    pub async fn delete_file(&self, file: File) -> Result<(), StoreError> {
        self.store.keep_file(&File { expires_at: jiff::Timestamp::UNIX_EPOCH, ..file }).await
    }

    pub(crate) fn named(&self, file: File, name: &str) -> File {
        File {
            name: self.seal(&file.module, (file.id.as_bytes(), "name"), name.as_bytes()),
            ..file
        }
    }

    pub(crate) fn name_of(&self, file: &File) -> String {
        let name = self.open(&file.module, (file.id.as_bytes(), "name"), &file.name);
        String::from_utf8_lossy(&name.unwrap_or_default()).into_owned()
    }
}

impl Upload {
    /// The refusal of a file past [`MOST_FILE_BYTES`].
    pub fn too_large() -> Refusal {
        let message = format!("A file can have at most {} MB; split it.", MOST_FILE_BYTES >> 20);
        Refusal::new(Code::RequestTooLarge, message)
    }

    /// Takes the file's next bytes.
    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<(), Refusal> {
        self.file.bytes += bytes.len() as u64;
        if self.file.bytes > MOST_FILE_BYTES {
            return Err(Self::too_large());
        }
        while !bytes.is_empty() {
            let (fits, rest) = bytes.split_at(bytes.len().min(CHUNK_BYTES - self.chunk.len()));
            self.chunk.extend_from_slice(fits);
            bytes = rest;
            if self.chunk.len() == CHUNK_BYTES {
                self.store_chunk().await?;
            }
        }
        Ok(())
    }

    /// Makes it a file that can be used. It is kept for `keep`, if that is less than usual.
    pub async fn finish(mut self, name: &str, keep: Option<Duration>) -> Result<File, Refusal> {
        self.store_chunk().await?;
        let Self { queue, file, .. } = self;
        let expires_at = after(queue.clock.now(), keep.unwrap_or(Duration::MAX).min(queue.keep));
        let file = queue.named(File { source: Source::Upload, expires_at, ..file }, name);
        queue.store.keep_file(&file).await.map(|()| file).map_err(unavailable)
    }

    /// Has what arrived destroyed. If the store fails, that happens later.
    pub async fn discard(self) {
        _ = self.queue.delete_file(self.file).await;
    }

    async fn store_chunk(&mut self) -> Result<(), Refusal> {
        let File { id, module, .. } = &self.file;
        let sealed =
            self.queue.seal(module, (id.as_bytes(), &self.chunks.to_string()), &self.chunk);
        self.queue.store.add_chunk(*id, self.chunks, &sealed).await.map_err(unavailable)?;
        self.chunks += 1;
        self.chunk.clear();
        Ok(())
    }
}

impl Download {
    /// How many bytes it has in all.
    pub fn size(&self) -> u64 {
        self.file.bytes
    }

    /// The next bytes, or nothing at its end.
    pub async fn read(&mut self) -> Result<Option<Bytes>, Refusal> {
        let (queue, File { id, module, bytes, .. }) = (&self.queue, &self.file);
        if self.bytes == *bytes {
            return Ok(None);
        }
        let read = match &mut self.report {
            Some(report) => report.next_lines(queue).await,
            None => queue.store.chunk(*id, self.chunks).await.map(|sealed| {
                queue.open(module, (id.as_bytes(), &self.chunks.to_string()), &sealed?)
            }),
        };
        let gone = || Refusal::new(Code::NotFound, "The file was deleted while it was being read.");
        let read = read.map_err(unavailable)?.ok_or_else(gone)?;
        (self.chunks, self.bytes) = (self.chunks + 1, self.bytes + read.len() as u64);
        Ok(Some(read.into()))
    }
}
