//! Makes a key for one module, and shows that it cannot claim another.

use doorman_core::{Clock, RequestId, SystemClock, ledger::Origin};
use doorman_moduleid_policy::{Intent, Keyring, Module, Policy, Rights, mint};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut policy = Policy::default();
    policy.modules.insert("support".parse()?, Module { archive_name: None, external: true });
    let rights = Rights { modules: vec!["support".parse()?], ..Rights::default() };
    let (text, stored) = mint(rights, SystemClock.now());

    let key = Keyring::new([stored]).identify(&text)?;
    for module in ["support", "billing"] {
        let intent = Intent { module: Some(module.into()), ..Intent::default() };
        let mut origin = Origin::new(RequestId::random(), key.id.clone());
        println!(
            "{module}: {:?}",
            policy.permit(&key, &intent, &mut origin).map(|permit| permit.tier)
        );
    }
    Ok(())
}
