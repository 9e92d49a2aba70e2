use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{io::Write, net::SocketAddr, ops::Deref};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Call, Upstream, eventually};

/// A user's home folder, with Doorman's files in their default places.
pub(crate) struct Home {
    folder: TempDir,
    pub(crate) env: Vec<(&'static str, String)>,
}

impl Home {
    pub(crate) fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), env: Vec::new() }
    }

    pub(crate) fn with(config: &str) -> Self {
        let home = Self::empty();
        home.admin("init");
        home.configure(config);
        home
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

    pub(crate) fn try_admin(&self, arguments: &str, input: &str) -> Output {
        let mut command = self.command("doorman-admin");
        command
            .args(arguments.split(' '))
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

    /// Gives all output of a command that must fail.
    #[track_caller]
    pub(crate) fn admin_fails(&self, arguments: &str, input: &str) -> String {
        let output = self.try_admin(arguments, input);
        assert_eq!(output.status.code(), Some(1), "{arguments}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub(crate) fn ledger_files(&self) -> Vec<PathBuf> {
        let mut files = files_under(&self.data("audit"));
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

    /// Whether `text` is in any file: the ledger, the store, the log.
    pub(crate) fn holds(&self, text: &str) -> bool {
        let contents = files_under(self.folder.path()).into_iter().flat_map(fs::read);
        contents.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.path("server.log")).unwrap()
    }

    fn spawn_server(&self) -> (Child, SocketAddr) {
        let log = File::create(self.path("server.log")).unwrap();
        let mut server = self.command("doorman-server").stderr(log).spawn().unwrap();
        let address = eventually("the server listen", || {
            assert!(server.try_wait().unwrap().is_none(), "the server ended: {}", self.log());
            self.log()
                .split_once("listening on ")?
                .1
                .split_once('\n')?
                .0
                .split_once("://")?
                .1
                .parse()
                .ok()
        });
        (server, address)
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// A running server, with a key for the module `support` and the workflow `reply`.
pub(crate) struct Door {
    server: Child,
    pub(crate) home: Home,
    pub(crate) address: SocketAddr,
    pub(crate) key: String,
    /// The credential `provider`.
    pub(crate) secret: String,
}

impl Deref for Door {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

impl Door {
    pub(crate) fn before(upstream: &Upstream) -> Self {
        Self::with(&super::config(upstream))
    }

    pub(crate) fn limited(upstream: &Upstream, limits: &str) -> Self {
        Self::with(&format!("{}\n[limits]\n{limits}", super::config(upstream)))
    }

    pub(crate) fn with(config: &str) -> Self {
        Self::open(Home::with(config))
    }

    pub(crate) fn open(home: Home) -> Self {
        let secret = super::fake_secret();
        home.admin_reading("rotate-key provider --no-verify", &secret);
        let key = home.admin("key create --module support --workflow reply");
        let (server, address) = home.spawn_server();
        Self { server, home, address, key, secret }
    }

    pub(crate) fn request(&self, route: &str) -> Call {
        Call::new(self.address, route)
    }

    pub(crate) fn chat(&self, model: &str) -> Call {
        self.request("POST /v1/chat/completions")
            .key(&self.key)
            .body(json!({ "model": model }))
            .saying("Hi")
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.server)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Whether it exited with success.
    pub(crate) fn wait(&mut self) -> bool {
        eventually("the server end", || self.server.try_wait().unwrap()).success()
    }

    pub(crate) fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.wait(), "{}", self.log());
    }

    pub(crate) fn crash(&mut self) {
        self.signal(Signal::KILL);
        self.wait();
    }

    pub(crate) fn start_again(&mut self) {
        (self.server, self.address) = self.home.spawn_server();
    }

    /// Writes a configuration and gives the entry that says what became of it.
    pub(crate) fn reconfigure(&self, config: &str) -> Value {
        let before = self.entries("config").len();
        fs::write(self.data("next.toml"), config).unwrap();
        fs::rename(self.data("next.toml"), self.data("doorman.toml")).unwrap();
        self.wait_for_entries("config", before + 1).remove(before)
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
