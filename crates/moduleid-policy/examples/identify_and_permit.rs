//! Makes a key for one module, and shows that it cannot claim another.

use doorman_core::{Clock, RequestId, Rights, SystemClock, ledger::Origin};
use doorman_moduleid_policy::{Budgets, Controls, Intent, Keyring, Module, Policy, mint};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut policy = Policy::default();
    policy.modules.insert("support".parse()?, Module::default());
    let (text, stored) = mint(
        Rights { modules: ["support".parse()?].into(), ..Rights::default() },
        SystemClock.now(),
    );
    let mut keys = Keyring::default();
    keys.update([stored], &Budgets::default());

    let caller = keys.identify(&Keyring::hash(&text), &SystemClock)?;
    for module in ["support", "billing"] {
        let intent = Intent { module: Some(module.into()), ..Intent::default() };
        let mut origin = Origin::new(RequestId::random(), caller.key.id.clone());
        let permit =
            policy.permit(&caller.key, &intent, &Controls::default(), &SystemClock, &mut origin);
        println!("{module}: {:?}", permit.map(|permit| permit.tier));
    }
    Ok(())
}
