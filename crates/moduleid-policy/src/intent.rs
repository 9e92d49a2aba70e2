use doorman_core::{Code, Refusal};

/// The longest end user or record id.
pub const MAX_ID_BYTES: usize = 128;
const MAX_RECORD_IDS: usize = 64;

/// What a caller says of a call, not yet checked.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Intent {
    /// Which of the key's modules is calling.
    pub module: Option<String>,
    /// Which of the key's workflows this is.
    pub workflow: Option<String>,
    /// The name of a service tier.
    pub tier: Option<String>,
    /// The business records that the call touches, separated by commas.
    pub record_ids: Option<String>,
    /// On whose behalf the call is made.
    pub end_user: Option<String>,
    /// Calls of a module that share this run and bill once at most.
    pub idempotency_key: Option<String>,
}

impl Intent {
    /// Joins what was said in two places. Record ids add up; anything else must agree.
    pub fn and(self, other: Self) -> Result<Self, Refusal> {
        let agreed = |what: &str, one: Option<String>, other: Option<String>| match (one, other) {
            (Some(one), Some(other)) if one != other => {
                let message = format!("The request names two different {what}; give only one.");
                Err(Refusal::new(Code::InvalidRequest, message))
            }
            (one, other) => Ok(one.or(other)),
        };
        Ok(Self {
            module: agreed("modules", self.module, other.module)?,
            workflow: agreed("workflows", self.workflow, other.workflow)?,
            tier: agreed("tiers", self.tier, other.tier)?,
            end_user: agreed("end users", self.end_user, other.end_user)?,
            idempotency_key: agreed(
                "idempotency keys",
                self.idempotency_key,
                other.idempotency_key,
            )?,
            record_ids: self
                .record_ids
                .into_iter()
                .chain(other.record_ids)
                .reduce(|a, b| a + "," + &b),
        })
    }

    pub(crate) fn checked_record_ids(&self) -> Result<Vec<String>, Refusal> {
        let mut ids = Vec::new();
        for id in self.record_ids.iter().flat_map(|ids| ids.split(',')) {
            ids.extend(checked_id(id)?.filter(|id| !ids.contains(id)));
            if ids.len() > MAX_RECORD_IDS {
                let message = format!("A call can name at most {MAX_RECORD_IDS} record ids.");
                return Err(Refusal::new(Code::InvalidRequest, message));
            }
        }
        Ok(ids)
    }

    pub(crate) fn checked_end_user(&self) -> Result<Option<String>, Refusal> {
        self.end_user.as_deref().map_or(Ok(None), checked_id)
    }
}

fn checked_id(id: &str) -> Result<Option<String>, Refusal> {
    let id = id.trim();
    if id.len() > MAX_ID_BYTES {
        let message = format!("An end user or record id can be at most {MAX_ID_BYTES} bytes long.");
        return Err(Refusal::new(Code::InvalidRequest, message));
    }
    Ok((!id.is_empty()).then(|| id.to_owned()))
}
