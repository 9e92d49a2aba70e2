//! From a model's name to a GGUF file on this machine.

mod convert;
mod hub;

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use crate::cache;
use convert::Converter;
use hub::Repository;

pub(crate) const DEFAULT: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
pub(crate) const HELP: &str = "A .gguf file, or on Hugging Face OWNER/REPO/FILE.gguf or OWNER/REPO \
                               (GGUF, or safetensors of the Llama architecture)";

/// Best first, for a model that runs on a CPU.
const PREFERRED_QUANTIZATIONS: [&str; 2] = ["q4_k_m", "q8_0"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Local(PathBuf),
    Hub { repository: String, file: Option<String> },
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if Path::new(text).is_file() {
            return Ok(Self::Local(std::path::absolute(text)?));
        }
        // The parts become a URL and a path in the cache.
        let is_plain = |part: &str| {
            part.starts_with(|first| first != '.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        };
        let parts: Vec<_> = text.split('/').collect();
        match parts.as_slice() {
            [owner, name, file @ ..]
                if parts.iter().copied().all(is_plain)
                    && file.is_empty() != text.ends_with(".gguf") =>
            {
                let file = (!file.is_empty()).then(|| file.join("/"));
                Ok(Self::Hub { repository: format!("{owner}/{name}"), file })
            }
            _ => bail!("no such file, and not of the form OWNER/REPO or OWNER/REPO/FILE.gguf"),
        }
    }
}

impl Source {
    /// Downloads and converts the model if need be; once that is done, the hub is not asked again.
    pub(crate) fn fetch(&self) -> Result<PathBuf> {
        let (name, file) = match self {
            Self::Local(path) => return Ok(path.clone()),
            Self::Hub { repository, file } => (repository, file),
        };
        let folder = cache::path("models")?.join(name);
        let gguf = file.as_ref().map_or(folder.with_added_extension("gguf"), |f| folder.join(f));
        let _lock = cache::lock(&gguf)?;
        if !gguf.exists() {
            let repository = Repository::new(name);
            match file {
                Some(file) => repository.download(file, &gguf),
                None => fetch_best(&repository, &gguf),
            }
            .with_context(|| format!("cannot get the model {name}"))?;
        }
        Ok(gguf)
    }
}

fn fetch_best(repository: &Repository, gguf: &Path) -> Result<()> {
    let files = repository.files()?;
    if let Some(file) = choose_gguf(&files)? {
        return repository.download(file, gguf);
    }
    let shards: Vec<_> = files
        .iter()
        .filter(|file| file.starts_with("model") && file.ends_with(".safetensors"))
        .collect();
    ensure!(!shards.is_empty(), "it has neither GGUF nor safetensors weights");

    let sources = gguf.with_added_extension("sources");
    let download = |file: &str| {
        let path = sources.join(file);
        repository.download(file, &path)?;
        anyhow::Ok(fs::read(path)?)
    };
    let advice = "it cannot be converted; name a GGUF build of it instead";
    // The small files come first, so that a refusal costs no large download.
    let mut converter = Converter::new(|file| {
        files.iter().any(|listed| listed == file).then(|| download(file)).transpose()
    })
    .context(advice)?;
    for shard in shards {
        converter.add_weights(&download(shard)?).context(advice)?;
    }
    cache::write_whole(gguf, |file| converter.write(file))?;
    Ok(fs::remove_dir_all(sources)?)
}

fn choose_gguf(files: &[String]) -> Result<Option<&str>> {
    let all: Vec<_> = files.iter().map(String::as_str).filter(|f| f.ends_with(".gguf")).collect();
    // A vision projector or one part of a split model does not run by itself.
    let whole: Vec<_> =
        all.iter().filter(|file| !file.contains("mmproj") && !file.contains("-of-0")).collect();
    let preferred = PREFERRED_QUANTIZATIONS
        .iter()
        .find_map(|name| whole.iter().find(|file| file.to_lowercase().contains(name)));
    match (preferred, whole.as_slice()) {
        (Some(file), _) | (None, [file]) => Ok(Some(file)),
        _ if all.is_empty() => Ok(None),
        (None, []) => bail!("its GGUF files are parts; download them and name the first by path"),
        (None, _) => bail!("name one of its files as OWNER/REPO/FILE: {}", all.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hub_name_may_go_on_to_a_file() {
        let hub = |file: Option<&str>| Source::Hub {
            repository: "acme/tiny-1.5".into(),
            file: file.map(Into::into),
        };
        assert_eq!("acme/tiny-1.5".parse::<Source>().unwrap(), hub(None));
        assert_eq!("acme/tiny-1.5/q4/a.gguf".parse::<Source>().unwrap(), hub(Some("q4/a.gguf")));
    }

    #[test]
    fn a_missing_file_is_not_taken_for_a_hub_name() {
        for text in ["tiny", "models/a.gguf", "/no/such/a.gguf", "../b/a.gguf", "a/b/c.bin", "a/"] {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_choice_of_gguf_is_one_that_runs_or_is_left_to_the_user() {
        let choose = |files: &str| {
            let files: Vec<_> = files.split(' ').map(String::from).collect();
            choose_gguf(&files).map(|file| file.map(String::from)).ok()
        };
        assert_eq!(choose("a-Q8_0.gguf a-Q4_K_M.gguf"), Some(Some("a-Q4_K_M.gguf".into())));
        assert_eq!(choose("mmproj-Q8_0.gguf a-f16.gguf"), Some(Some("a-f16.gguf".into())));
        assert_eq!(choose("model.safetensors"), Some(None));
        assert_eq!(choose("a-f16.gguf a-Q2_K.gguf"), None);
        assert_eq!(choose("a-Q8_0-00001-of-00002.gguf"), None);
    }
}
