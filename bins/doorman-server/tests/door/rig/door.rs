use std::fs::{self, File};
use std::{net::SocketAddr, ops::Deref, process::Child};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Call, Home, Upstream, eventually};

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
        let (server, address) = start_server(&home);
        Self { server, home, address, key, secret }
    }

    /// Has made one call on each of the days so far from today, for the record `day-3` or the like.
    pub(crate) fn over_days(upstream: &Upstream, days: &[i64]) -> Self {
        let mut home = Home::with(&super::config(upstream));
        home.with_own_clock();
        home.shift_clock(days[0]);
        let door = Self::open(home);
        for day in days {
            door.shift_clock(*day);
            let call = door.chat("outside").header("x-doorman-record", &format!("day{day}"));
            door.call_entry(&call.send().ok().id());
        }
        door
    }

    /// The same deployment, started in a copy of its home.
    pub(crate) fn again_in(&self, home: Home) -> Self {
        self.try_again_in(home).unwrap_or_else(|home| panic!("the server ended: {}", home.log()))
    }

    pub(crate) fn try_again_in(&self, home: Home) -> Result<Self, Home> {
        let Some((server, address)) = spawn_server(&home) else { return Err(home) };
        Ok(Self { server, home, address, key: self.key.clone(), secret: self.secret.clone() })
    }

    pub(crate) fn into_home(mut self) -> Home {
        std::mem::replace(&mut self.home, Home::empty())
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

    /// What `/v1/status` says of one upstream.
    pub(crate) fn status(&self, upstream: &str) -> Value {
        let all = self.request("GET /v1/status").key(&self.key).send().ok().json();
        all["upstreams"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["upstream"] == upstream)
            .unwrap()
            .clone()
    }

    pub(crate) fn wait_for_state(&self, upstream: &str, state: &str) -> Value {
        eventually(state, || Some(self.status(upstream)).filter(|status| status["state"] == state))
    }

    /// The starts and stops of one upstream's machine, each as `event reason`.
    pub(crate) fn machine_story(&self, upstream: &str) -> Vec<String> {
        // Whatever was appended before this refusal is written with it.
        self.call_entry(&self.chat("no-such-model").send().id());
        self.recorded_story(upstream)
    }

    pub(crate) fn recorded_story(&self, upstream: &str) -> Vec<String> {
        let told = self
            .entries("machine")
            .into_iter()
            .filter(|entry| entry["upstream"] == upstream && entry["event"] != "running");
        told.map(|entry| {
            [&entry["event"], &entry["reason"]]
                .into_iter()
                .flat_map(Value::as_str)
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect()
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
        (self.server, self.address) = start_server(&self.home);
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

/// Nothing, if the server ends before it listens.
fn spawn_server(home: &Home) -> Option<(Child, SocketAddr)> {
    let log = File::create(home.path("server.log")).unwrap();
    let mut server = home.command("doorman-server").stderr(log).spawn().unwrap();
    let address = eventually("the server listen", || {
        let log = home.log();
        let url = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once('\n'));
        let address = url.and_then(|(url, _)| url.split_once("://")?.1.parse().ok());
        address.map(Some).or_else(|| server.try_wait().unwrap().map(|_| None))
    });
    address.map(|address| (server, address))
}

fn start_server(home: &Home) -> (Child, SocketAddr) {
    spawn_server(home).unwrap_or_else(|| panic!("the server ended: {}", home.log()))
}
