//! Emergency stops and overrides.

use doorman_core::{Clock, Mutation, Override, Pause, SystemClock};

use super::keys::{known_module, known_workflow};
use crate::{Admin, Config, Error, Reached};

const MOST_REASON_BYTES: usize = 1000;

impl Admin {
    /// Stops calls, open ones included, until [`Admin::resume`]. Gives nothing if they were stopped.
    pub async fn pause(&self, what: Pause) -> Result<Option<Reached>, Error> {
        // A mistyped name must not look like a stop, but a faulty file must not prevent one.
        if let (Pause::Module(module), Ok(config)) = (&what, Config::load(&self.home))
            && !config.policy.modules.keys().any(|id| module.matches(id.as_str()))
        {
            known_module(&config.policy, module.as_str())?;
        }
        if self.pauses().await?.contains(&what) {
            return Ok(None);
        }
        self.apply(Mutation::Pause(what.clone()), "pause", &what.to_string(), None).await.map(Some)
    }

    /// Ends a stop. Gives nothing if there was none.
    pub async fn resume(&self, what: Pause) -> Result<Option<Reached>, Error> {
        if !self.pauses().await?.contains(&what) {
            return Ok(None);
        }
        self.apply(Mutation::Resume(what.clone()), "resume", &what.to_string(), None)
            .await
            .map(Some)
    }

    /// The stops in force.
    pub async fn pauses(&self) -> Result<Vec<Pause>, Error> {
        Ok(self.store.pauses().await?)
    }

    /// Gives a module temporary premium.
    pub async fn grant_override(&self, grant: Override) -> Result<Reached, Error> {
        let policy = Config::load(&self.home)?.policy;
        known_module(&policy, grant.module.as_str())?;
        grant.workflow.iter().try_for_each(|workflow| known_workflow(&policy, workflow))?;
        if let Some(key) = &grant.key {
            self.key(key.as_str()).await?;
        }
        let is_said = |text: &&String| {
            !text.trim().is_empty()
                && text.len() <= MOST_REASON_BYTES
                && !text.contains(char::is_control)
        };
        let fault = if ![&grant.reason, &grant.requester, &grant.approver].iter().all(is_said) {
            "an override needs a reason, a requester and an approver, each one line"
        } else if grant.approver.trim().to_lowercase() == grant.requester.trim().to_lowercase() {
            "the approver must be someone other than the requester"
        } else if grant.budget_usd.is_zero() {
            "an override needs a budget above zero"
        } else if grant.expires_at <= SystemClock.now() {
            "an override must expire in the future"
        } else {
            let (id, detail) = (grant.id.clone(), serde_json::json!(grant).to_string());
            return self
                .apply(Mutation::AddOverride(grant), "override_grant", id.as_str(), Some(detail))
                .await;
        };
        Err(Error::Refused(fault.into()))
    }

    /// Every override, oldest first, and whether it is in force.
    pub async fn overrides(&self) -> Result<Vec<(Override, bool)>, Error> {
        let (now, all) = (SystemClock.now(), self.store.overrides().await?);
        let judge = |(grant, has_ended): (Override, bool)| {
            let is_in_force = !has_ended && now < grant.expires_at;
            (grant, is_in_force)
        };
        Ok(all.into_iter().map(judge).collect())
    }

    /// Ends an override early. Gives nothing if it had ended.
    pub async fn revoke_override(&self, id: &str) -> Result<Option<Reached>, Error> {
        match self.overrides().await?.into_iter().find(|(grant, _)| grant.id.as_str() == id) {
            Some((grant, true)) => self
                .apply(Mutation::EndOverride(grant.id), "override_revoke", id, None)
                .await
                .map(Some),
            Some((_, false)) => Ok(None),
            None => Err(Error::Refused(
                "no override has that id; `doorman-admin override list` shows them".into(),
            )),
        }
    }
}
