use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, bail};
use clap::{Args, Subcommand};
use doorman::ports::{ComputeTier, MachineStatus, Order, Phase};
use doorman::{Admin, Reached, UpstreamStatus};
use serde_json::{Value, json};

use crate::{listing::print_rows, report, values::Moment};

#[derive(Args)]
pub(crate) struct Status {
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Burst {
    /// Start a machine as a call would, and wait until it is ready
    Start(Target),
    /// Stop a machine when its running calls have ended, and end its hold; the next call wakes it again
    Stop(Target),
    /// Start a machine and keep it running, used or not, within the budget
    Hold {
        #[command(flatten)]
        target: Target,
        /// When the hold ends: 2h, 2027-03-01 or 2027-03-01T09:00:00Z
        #[arg(long, visible_alias = "for", value_name = "WHEN", default_value = "1h")]
        until: Moment,
    },
    /// Show each burst machine, and whose its uptime was today
    Status(Status),
}

#[derive(Args)]
pub(crate) struct Target {
    /// The upstream
    name: String,
    /// Return once the order is given
    #[arg(long)]
    no_wait: bool,
}

impl Burst {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        match self {
            Self::Start(target) => target.order(admin, Order::Start).await,
            Self::Stop(target) => target.order(admin, Order::Stop).await,
            Self::Hold { target, until: Moment(until) } => {
                target.order(admin, Order::Hold(until)).await
            }
            Self::Status(status) => status.machines(admin).await,
        }
    }
}

impl Target {
    async fn order(&self, admin: &Admin, order: Order) -> anyhow::Result<()> {
        let reached = admin.order(&self.name, order).await?;
        report(reached);
        let state = match (reached, order) {
            (Reached::InForce, _) if !self.no_wait => self.wait(admin, order).await?,
            (Reached::NextStart, Order::Stop) => "stopped",
            _ => "ordered",
        };
        Ok(writeln!(stdout(), "{}: {state}", self.name)?)
    }

    async fn wait(&self, admin: &Admin, order: Order) -> anyhow::Result<&'static str> {
        loop {
            anyhow::ensure!(admin.has_gateway().await?, "the server has ended");
            let upstream =
                admin.status().await?.into_iter().find(|one| one.upstream.as_str() == self.name);
            let machine = upstream
                .and_then(|one| one.machine)
                .context("the server does not run this upstream; see its log")?;
            let MachineStatus { state, has_order, fault, .. } = machine;
            match (order, state) {
                _ if has_order => {}
                (_, Phase::Unknown | Phase::Draining | Phase::Stopping) => {}
                (Order::Stop, Phase::Stopped | Phase::BackingOff) => return Ok("stopped"),
                (Order::Stop, state) if state != Phase::StopFailed => {
                    return Ok("stopped, and woken again by a call");
                }
                (_, Phase::Ready) => return Ok("ready"),
                (_, Phase::Starting) => {}
                (_, Phase::Doubtful) if fault.is_none() => {}
                _ => bail!("{}", fault.as_deref().unwrap_or("it has been stopped")),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}

impl Status {
    pub(crate) async fn upstreams(self, admin: &Admin) -> anyhow::Result<()> {
        let columns = [
            "upstream",
            "compute",
            "state",
            "health",
            "breaker",
            "in_flight",
            "queued",
            "spent_today_usd",
            "fault",
        ];
        self.print(look(admin).await?, &columns)
    }

    async fn machines(self, admin: &Admin) -> anyhow::Result<()> {
        let mut all = look(admin).await?;
        all.retain(|one| one.compute == ComputeTier::Burst);
        let columns = [
            "upstream",
            "state",
            "calls",
            "waiting",
            "started_at",
            "stops_at",
            "held_until",
            "uptime",
            "cost_usd",
            "idle_cost_usd",
            "shares_usd",
            "fault",
        ];
        self.print(all, &columns)
    }

    fn print(&self, all: Vec<UpstreamStatus>, columns: &[&str]) -> anyhow::Result<()> {
        let rows: Vec<_> =
            all.iter().map(|one| if self.json { json!(one) } else { for_a_table(one) }).collect();
        Ok(print_rows(&rows, columns, self.json)?)
    }
}

async fn look(admin: &Admin) -> anyhow::Result<Vec<UpstreamStatus>> {
    if !admin.has_gateway().await? {
        eprintln!("No server is running, so this is by the ledger and by probes.");
    }
    Ok(admin.status().await?)
}

fn for_a_table(status: &UpstreamStatus) -> Value {
    let mut row = json!(status);
    if let Some(today) = status.machine.as_ref().and_then(|machine| machine.today.as_ref()) {
        let seconds = jiff::SignedDuration::from_secs((today.ms / 1000).cast_signed());
        row["uptime"] = format!("{seconds:#}").into();
        (row["cost_usd"], row["idle_cost_usd"]) =
            (json!(today.cost_usd), json!(today.idle_cost_usd));
        row["shares_usd"] = today
            .shares
            .iter()
            .map(|share| format!("{} {}", share.module, share.cost_usd))
            .collect();
    }
    row
}
