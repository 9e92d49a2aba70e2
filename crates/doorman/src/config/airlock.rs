//! What is scrubbed, and what each workflow may send as it is.

use doorman_core::{Leeway, Name};
use doorman_sanitizer::{Airlock, Detector, Kind, Rules, RulesError};

use super::file::{self, File, Text};
use super::names::nearest;
use super::source::{ConfigError, Source};

/// The detector with the operator's rules, and the limit on bulk.
pub(super) fn resolve(source: &Source<'_>, file: &File) -> Result<(Detector, usize), ConfigError> {
    let file::Sanitizer { patterns, hide, leave, bulk_records } = &file.sanitizer;
    let texts = |texts: &[Text]| texts.iter().map(|text| text.get_ref().clone()).collect();
    let rules = Rules { patterns: texts(patterns), hide: texts(hide), leave: texts(leave) };
    let detector = Detector::new(&rules).map_err(|error| {
        let is_faulty = |text: &&Text| matches!(&error, RulesError::Pattern { pattern, .. } if pattern == text.get_ref());
        let nowhere = Text::new(0..0, String::new());
        source.fault(patterns.iter().find(is_faulty).or(hide.first()).unwrap_or(&nowhere), &error)
    })?;
    Ok((detector, bulk_records.map_or(Airlock::BULK_RECORDS, |records| records.get() as usize)))
}

pub(super) fn leeway(
    source: &Source<'_>,
    workflow: &file::Workflow,
) -> Result<Leeway, ConfigError> {
    let keep = workflow
        .keep
        .iter()
        .map(|kind| kept_kind(kind.get_ref()).map_err(|fault| source.fault(kind, fault)));
    Ok(Leeway {
        keep: keep.collect::<Result<_, _>>()?,
        allow_unscanned: workflow.allow_unscanned.clone(),
    })
}

fn kept_kind(name: &str) -> Result<Name, String> {
    let can_be_kept = |kind: &Kind| !matches!(kind, Kind::Secret | Kind::Custom);
    match name.parse() {
        Ok(kind) if can_be_kept(&kind) => Ok(name.into()),
        Ok(_) => {
            Err("`keep` is for personal data; secrets and the operator's own rules always apply"
                .into())
        }
        Err(_) => {
            let known = nearest(name, Kind::ALL.into_iter().filter(can_be_kept).map(Kind::as_str));
            Err(format!(
                "`{name}` is no kind of personal data; the nearest is `{}`",
                known.unwrap_or_default()
            ))
        }
    }
}
