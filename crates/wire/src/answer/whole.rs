//! An answer that is not streamed.

use bytes::BytesMut;
use doorman_core::{Format, Usage};

use super::{AnswerFault, Expected, Progress, Reading, Translation, check};
use crate::json::{Object, Spelling, Splice, Tree};
use crate::{Complaint, chat};

impl Expected {
    /// Reads the body of a 200. Gives what it used, and the caller's answer unless that is `body`.
    pub fn whole(mut self, body: &[u8]) -> (Reading, Result<Option<Vec<u8>>, AnswerFault>) {
        let (mut progress, mut estimated_output) = (Progress::default(), 0);
        let changed = match self.sealer.format {
            Format::Chat | Format::Embeddings | Format::CountTokens
                if self.translation.is_none() =>
            {
                self.skim(body, &mut progress, &mut estimated_output).map(|()| None)
            }
            format => {
                estimated_output =
                    if format.generates() { Usage::estimate_tokens(body.len()) } else { 0 };
                self.read(body, &mut progress, Usage::new(self.likely_input, estimated_output))
            }
        };
        let restored = changed.and_then(|changed| match &mut self.restoring {
            Some(restoring) => Ok(restoring.whole(changed.as_deref().unwrap_or(body))?.or(changed)),
            None => Ok(changed),
        });
        (
            Reading {
                usage: progress.usage,
                so_far: None,
                estimated_output,
                service_tier: progress.service_tier,
            },
            restored,
        )
    }

    /// For formats that hold no state, only the top level is looked at.
    fn skim(
        &self,
        body: &[u8],
        progress: &mut Progress,
        estimated_output: &mut u64,
    ) -> Result<(), AnswerFault> {
        let content = match self.caller {
            Format::Embeddings => "data",
            Format::CountTokens => "input_tokens",
            _ => "choices",
        };
        let answer = Object::scan(body, &[content, "usage", "service_tier"], Spelling::Exact)
            .map_err(|_| AnswerFault::Garbled)?;
        let Some(content) = answer.get(content) else {
            let complaint =
                Some(Complaint::read(body)).filter(|complaint| complaint.message.is_some());
            return Err(complaint.map_or(AnswerFault::Garbled, AnswerFault::Reported));
        };
        let tree = |name| Tree::of_bytes(answer.get(name)?).ok();
        progress.usage = tree("usage").and_then(|usage| chat::usage(usage.root()));
        tree("service_tier").iter().for_each(|tier| progress.note_tier(tier.root()));
        match self.caller {
            Format::Chat => *estimated_output = Usage::estimate_tokens(content.len()),
            Format::CountTokens => progress.usage = Some(Usage::default()),
            _ => {}
        }
        Ok(())
    }

    fn read(
        &mut self,
        body: &[u8],
        progress: &mut Progress,
        guess: Usage,
    ) -> Result<Option<Vec<u8>>, AnswerFault> {
        let tree = Tree::of_bytes(body).map_err(|_| AnswerFault::Garbled)?;
        let (root, mut reader, mut out) = (tree.root(), self.reader(), BytesMut::new());
        // A response that failed has an error, and usage too.
        if !root.get("usage").exists() {
            check(root)?;
        }
        match self.translation.take().map(|translation| *translation) {
            None => {
                reader.whole(root, progress, &mut |_| ())?;
                return Ok(Splice::apply_any(self.seals(root), body));
            }
            Some(Translation::Embeddings(embeddings)) => {
                embeddings.write_answer(root, guess, progress, &mut out)?
            }
            Some(Translation::Turn(mut answer)) => {
                reader.whole(root, progress, &mut |event| {
                    answer.take(event, &self.sealer, &mut |_, _| ())
                })?;
                let stop = progress.stop()?;
                answer.finish(stop, progress.usage.unwrap_or(guess), &self.sealer, &mut |_, _| ());
                out.reserve(body.len() + 512);
                self.writer().whole(&answer, &mut out);
            }
        }
        Ok(Some(out.into()))
    }
}
