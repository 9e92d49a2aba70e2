//! Seals a secret, and shows that it opens under its own name only.

use doorman_core::{Credential, SealedCredential};
use doorman_key_vault::{DataKey, MasterKey, Vault, parse_secret};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let master = MasterKey::random();
    let wrapped = DataKey::generate(&master, DataKey::CREDENTIALS);
    let vault = Vault::new(DataKey::unlock(&master, DataKey::CREDENTIALS, &wrapped)?);

    let credential = Credential { version: 1, secret: parse_secret("an-example\n")? };
    let sealed = vault.seal("openai".into(), &credential);
    println!("as stored: {:?}", vault.open(&sealed));
    println!("renamed:   {:?}", vault.open(&SealedCredential { name: "other".into(), ..sealed }));
    Ok(())
}
