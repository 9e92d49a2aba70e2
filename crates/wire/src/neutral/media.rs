//! Images and documents, in any of the callers' formats.

use crate::json::{Json, Value, joined, with};

#[derive(Clone, Copy)]
pub(crate) struct Media<'a> {
    pub(crate) is_image: bool,
    pub(crate) source: Source<'a>,
    /// OpenAI's `detail` of an image, or the name of a file.
    pub(crate) note: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Inline {
        mime_type: &'a str,
        data: &'a str,
    },
    Url(&'a str),
    /// A file that a provider holds.
    Stored,
}

impl<'a> Media<'a> {
    /// The attachment that a content part is, if it is one.
    pub(crate) fn of(part: Value<'a>) -> Option<Self> {
        let kind = part.kind();
        let (holder, source) = match &*kind {
            "image_url" | "video_url" | "audio_url" => {
                let holder = part.get(&kind);
                (holder, Source::of_url(holder.get("url").or(holder).spelling()?))
            }
            "input_image" | "computer_screenshot" => (part, Source::of_fields(part, "image_url")?),
            "input_file" => (part, Source::of_fields(part, "file_url")?),
            "file" => (part.get("file"), Source::of_fields(part.get("file"), "file_url")?),
            "image" | "document" => (part, Source::of_anthropic(part.get("source"))?),
            _ => return None,
        };
        let is_image = kind.contains("image") || kind == "computer_screenshot";
        let note = if is_image {
            holder.get("detail")
        } else {
            holder.get("filename").or(holder.get("title"))
        };
        Some(Self { is_image, source, note: note.filled() })
    }

    /// As OpenAI takes it, whether it is inline or not.
    pub(crate) fn url(self) -> impl Json {
        with(move |out| match self.source {
            Source::Inline { mime_type, data } => {
                joined(["data:", mime_type, ";base64,", data]).write(out)
            }
            Source::Url(url) => url.write(out),
            Source::Stored => "".write(out),
        })
    }

    pub(crate) fn is_inline(self) -> bool {
        matches!(self.source, Source::Inline { .. })
    }

    /// OpenAI wants one with an inline file.
    pub(crate) fn file_name(self) -> &'a str {
        self.note.unwrap_or("document.pdf")
    }
}

impl<'a> Source<'a> {
    fn of_url(url: &'a str) -> Self {
        let inline = url.strip_prefix("data:").and_then(|url| url.split_once(','));
        match inline.and_then(|(head, data)| Some((head.strip_suffix(";base64")?, data))) {
            // Text that merely begins like one has spaces.
            Some((head, data)) if memchr::memchr(b' ', data.as_bytes()).is_none() => {
                Self::Inline { mime_type: head.split(';').next().unwrap_or(head), data }
            }
            _ => Self::Url(url),
        }
    }

    fn of_fields(holder: Value<'a>, url_key: &str) -> Option<Self> {
        let inline = holder.get("file_data").filled().map(|data| match Self::of_url(data) {
            Self::Url(data) => Self::Inline { mime_type: "application/pdf", data },
            inline => inline,
        });
        let stored = holder.get("file_id").filled().map(|_| Self::Stored);
        inline.or_else(|| holder.get(url_key).filled().map(Self::of_url)).or(stored)
    }

    fn of_anthropic(source: Value<'a>) -> Option<Self> {
        Some(match &*source.kind() {
            "base64" => Self::Inline {
                mime_type: source.get("media_type").spelling()?,
                data: source.get("data").spelling()?,
            },
            "url" => Self::Url(source.get("url").spelling()?),
            "file" => Self::Stored,
            _ => return None,
        })
    }
}
