//! Makes one governed call in this process, in a scratch home, and prints its ledger.
//!
//! ```text
//! cargo run -p doorman --example embed -- http://127.0.0.1:8080/v1
//! ```
//!
//! The argument is a running `llama-server`. A real service would use `Home::locate`, and get its
//! client key from `doorman-admin key create`.

use std::{env, error::Error, fs};

use doorman::{Admin, Content, Doorman, Home, Intent, Rights, STARTERS};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = env::args().nth(1).ok_or("name a llama-server, such as http://127.0.0.1:8080/v1")?;
    let scratch = tempfile::tempdir()?;
    let home = Home {
        config_file: scratch.path().join("data/doorman.toml"),
        master_key_file: scratch.path().join("master.key"),
        audit_dir: None,
    };
    let config = STARTERS[0].1.replace("http://127.0.0.1:8080/v1", &url);
    Admin::init(home.clone(), &config, "example".into()).await?;
    let rights = Rights { modules: ["default".parse()?].into(), ..Rights::default() };
    let (key, ..) = Admin::open(home.clone(), "example".into()).await?.create_key(rights).await?;

    let doorman = Doorman::builder(home.clone())?.start().await?;
    let intent = Intent { record_ids: Some("ticket-42".into()), ..Intent::default() };
    let request = r#"{"model": "chat", "max_tokens": 16, "messages": [{"role": "user", "content": "Say hello."}]}"#;
    if let Content::Whole(answer) = doorman.chat(&key, intent, request).await?.content {
        println!("{}\n", String::from_utf8_lossy(&answer));
    }
    doorman.shutdown().await?;

    for file in fs::read_dir(home.ledger_dir()?)? {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            print!("{}", fs::read_to_string(path)?);
        }
    }
    Ok(())
}
