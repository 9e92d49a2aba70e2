use std::fs;

use doorman_audit_ledger::{Filter, LedgerError, Signer, Trust, verify_export};
use tempfile::NamedTempFile;

use crate::scene::{DAYS, Scene, chained, change, signer, trust};

pub(crate) fn export(scene: &Scene, module: &str) -> String {
    let (filter, mut out) =
        (Filter { module: Some(module.into()), ..Filter::default() }, Vec::new());
    let latest = scene.days().latest().unwrap().unwrap();
    scene.days().export((&filter, latest), &trust(), |_| {}, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub(crate) fn check(text: &str, trust: &Trust) -> Result<u64, LedgerError> {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    verify_export(file.path(), trust).map(|exported| exported.entries)
}

#[tokio::test]
async fn an_export_proves_its_entries_and_shows_nobody_elses() {
    let scene = Scene::of_three_days().await;
    scene.run_as(signer().successor(&[2; 32]), [change("by the next key")]).await;
    let text = export(&scene, "b");
    assert_eq!(check(&text, &trust()).unwrap(), 6);
    assert!(
        !text.contains("\"module_id\":\"a\"") && !text.contains(&format!("user of {}", DAYS[0]))
    );
    assert_eq!(check(&format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")), &trust()).unwrap(), 6);
    assert_eq!(check(&export(&scene, "nobody"), &trust()).unwrap(), 0);

    let stranger = Trust { key: Some(Signer::first(&[3; 32]).public_key()), ..trust() };
    assert!(matches!(check(&text, &stranger), Err(LedgerError::OtherKey { .. })));
}

#[tokio::test]
async fn no_line_of_an_export_can_be_changed_dropped_or_repeated() {
    let lines: Vec<String> =
        export(&Scene::of_three_days().await, "b").split_inclusive('\n').map(Into::into).collect();
    for (index, line) in lines.iter().enumerate() {
        let changed = match line.split_once("\"peaks\":[\"").or(line.split_once("\"root\":\"")) {
            Some((_, hash)) => line.replace(&hash[..64], &"0".repeat(64)),
            None => chained(&[line.replace("shared", "sharer")]).remove(0),
        };
        for replacement in [changed, String::new(), line.repeat(2)] {
            let mut forged = lines.clone();
            forged[index] = replacement;
            assert!(check(&forged.concat(), &trust()).is_err(), "line {index}");
        }
    }
}
