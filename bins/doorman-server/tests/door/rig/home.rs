use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fs, io::Write};

use serde_json::Value;
use tempfile::TempDir;

use super::eventually;

/// A user's home folder, with Doorman's files in their default places.
pub(crate) struct Home {
    folder: TempDir,
    /// For what is the rig's and not the user's.
    pub(super) aside: TempDir,
    pub(crate) env: Vec<(&'static str, String)>,
}

impl Home {
    pub(crate) fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), aside: TempDir::new().unwrap(), env: Vec::new() }
    }

    pub(crate) fn with(config: &str) -> Self {
        let home = Self::empty();
        home.admin("init");
        home.configure(config);
        home
    }

    pub(crate) fn copy(&self) -> Self {
        let copy = Self::empty();
        assert!(
            Command::new("cp")
                .arg("-a")
                .arg(self.path("."))
                .arg(copy.path(""))
                .status()
                .unwrap()
                .success()
        );
        copy
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// A path in the folder of the configuration and the data.
    pub(crate) fn data(&self, relative: &str) -> PathBuf {
        self.path(".service-slm").join(relative)
    }

    pub(crate) fn configure(&self, config: &str) {
        fs::write(self.data("doorman.toml"), config).unwrap();
    }

    pub(crate) fn command(&self, binary: &str) -> Command {
        let mut command =
            Command::new(Path::new(env!("CARGO_BIN_EXE_doorman-server")).with_file_name(binary));
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .env("PATH", "/usr/bin:/bin")
            .envs(self.env.clone());
        command
    }

    /// Splits a command line, and takes `~/` for this home.
    pub(crate) fn words(&self, line: &str) -> Vec<PathBuf> {
        line.split(' ')
            .map(|word| word.strip_prefix("~/").map_or(word.into(), |path| self.path(path)))
            .collect()
    }

    pub(crate) fn try_admin(&self, arguments: &str, input: &str) -> Output {
        let mut command = self.command("doorman-admin");
        command
            .args(self.words(arguments))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut admin = command.spawn().expect("`cargo xtask test` builds doorman-admin");
        _ = admin.stdin.take().unwrap().write_all(input.as_bytes());
        admin.wait_with_output().unwrap()
    }

    /// Gives standard output of a command that must succeed.
    #[track_caller]
    pub(crate) fn admin_reading(&self, arguments: &str, input: &str) -> String {
        let output = self.try_admin(arguments, input);
        assert!(output.status.success(), "{arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    #[track_caller]
    pub(crate) fn admin(&self, arguments: &str) -> String {
        self.admin_reading(arguments, "")
    }

    #[track_caller]
    pub(crate) fn rows(&self, listing: &str) -> Vec<Value> {
        serde_json::from_str(&self.admin(&format!("{listing} --json"))).unwrap()
    }

    /// Gives all output of a command that must fail.
    #[track_caller]
    pub(crate) fn admin_fails(&self, arguments: &str, input: &str) -> String {
        let output = self.try_admin(arguments, input);
        assert_eq!(output.status.code(), Some(1), "{arguments}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub(crate) fn ledger_files(&self) -> Vec<PathBuf> {
        let mut files = paths_under(&self.data("audit"));
        files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort();
        files
    }

    pub(crate) fn entries(&self, entry_type: &str) -> Vec<Value> {
        let text: String =
            self.ledger_files().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let entries = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        entries.filter(|entry| entry["entry_type"] == entry_type).collect()
    }

    /// Waits for exactly `count` entries of a type.
    #[track_caller]
    pub(crate) fn wait_for_entries(&self, entry_type: &str, count: usize) -> Vec<Value> {
        let entries = eventually(entry_type, || {
            Some(self.entries(entry_type)).filter(|all| all.len() >= count)
        });
        assert_eq!(entries.len(), count, "{entries:?}");
        entries
    }

    /// The one `call` entry of a request.
    pub(crate) fn call_entry(&self, request_id: &str) -> Value {
        let find = || {
            self.entries("call")
                .into_iter()
                .filter(|call| call["request_id"] == request_id)
                .collect()
        };
        let mut calls: Vec<Value> =
            eventually("the call entry", || Some(find()).filter(|all: &Vec<_>| !all.is_empty()));
        assert_eq!(calls.len(), 1);
        calls.remove(0)
    }

    /// The one value that `query` gives in the store.
    pub(crate) fn sql(&self, query: &str) -> String {
        let program = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2]).fetchone())";
        let mut python = Command::new(super::tool("DOORMAN_TEST_PYTHON"));
        let output =
            python.args(["-c", program]).arg(self.data("doorman.db")).arg(query).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }

    /// Every file and folder in it.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        paths_under(self.folder.path())
    }

    /// Whether `text` is in any file: the ledger, the store, the log.
    pub(crate) fn holds(&self, text: &str) -> bool {
        let contents = self.paths().into_iter().flat_map(fs::read);
        contents.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.path("server.log")).unwrap()
    }
}

fn paths_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path());
    paths.flat_map(|path| paths_under(&path).into_iter().chain([path])).collect()
}
