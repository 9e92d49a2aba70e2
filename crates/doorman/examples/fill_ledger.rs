//! Adds made-up calls to the ledger of a scratch deployment, for `cargo xtask bench --ledger`.
//!
//! Usage: `fill_ledger CONFIG ENTRIES`. Many writers each wait for every entry's sync. It prints the
//! entries a second, and ends as a crash would.

use std::{error::Error, sync::Arc, time::Instant};

use doorman::ports::ledger::{
    Call, Completion, Dispatch, Durability, Entry, Ledger, Origin, Service, Target,
};
use doorman::ports::{ComputeTier, RequestId, ServiceTier, Usd};
use doorman::{Admin, Home};
use tokio::task::JoinSet;

/// The server's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As many as the streams that a server is to hold open.
const WRITERS: u64 = 10_000;
/// In ten million entries, each is named by twenty calls, spread over the whole ledger.
const RECORDS: u64 = 250_000;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, config, entries] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: fill_ledger CONFIG ENTRIES".into());
    };
    let calls = entries.parse::<u64>()? / 2;
    let admin = Admin::open(Home::locate(Some(config.into()))?, "bench".into()).await?;
    let ledger = Arc::new(admin.open_ledger().await?);

    let (model, start, mut writers) = (Arc::new(model()), Instant::now(), JoinSet::new());
    for writer in 0..WRITERS {
        let (ledger, model) = (ledger.clone(), model.clone());
        writers.spawn(async move {
            for entry in
                (writer..calls).step_by(WRITERS as usize).flat_map(|call| entries_of(call, &model))
            {
                ledger.append(entry);
                ledger.commit(Durability::Synced).await.expect("the disk has room");
            }
        });
    }
    writers.join_all().await;
    println!("{}", 2.0 * calls as f64 / start.elapsed().as_secs_f64());
    std::process::exit(0)
}

fn entries_of(call: u64, model: &Dispatch) -> [Entry; 2] {
    let origin = Origin {
        request_id: RequestId::random(),
        end_user_id: Some(format!("u-{}", call % 5000)),
        record_ids: vec![format!("ticket-{}", call % RECORDS)],
        ..Origin::clone(&model.origin)
    };
    let dispatch = Dispatch { origin: origin.into(), ..model.clone() };
    let ended = Call {
        completion_status: Completion::Ok,
        input_tokens: Some(812),
        output_tokens: Some(96),
        inference_ms: Some(1410),
        latency_ms: Some(1411),
        error_message: None,
        tier_unconfirmed: false,
        ..Call::interrupted(dispatch.clone())
    };
    [Entry::Dispatch(dispatch), Entry::Call(ended)]
}

fn model() -> Dispatch {
    let tier = ServiceTier::InteractiveStandard;
    Dispatch {
        wave_id: None,
        origin: Arc::new(Origin {
            module_id: "support".parse().ok(),
            workflow: Some("reply".into()),
            model_alias: Some("chat".into()),
            requested_gateway_tier: Some(tier),
            ..Origin::new(RequestId::random(), "key_0123456789ab".into())
        }),
        target: Arc::new(Target {
            deployment: "large".into(),
            model: "large-model".into(),
            compute_tier: ComputeTier::External,
            selected_provider: "provider".into(),
            region: None,
        }),
        service: Service {
            selected_gateway_tier: tier,
            selected_provider_tier: "standard".into(),
            billing_line: None,
            funding: Default::default(),
        },
        attempt: 1,
        reserved_usd: Usd::from_picos(2_584_000_000),
        spent_usd: Usd::ZERO,
        credential: Some("provider".into()),
        credential_version: Some(1),
        sanitized_outbound: true,
        tally: Default::default(),
        config: "0".repeat(64).into(),
    }
}
