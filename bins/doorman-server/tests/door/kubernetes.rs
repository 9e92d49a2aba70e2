//! The `kubernetes` driver, against a real API server. No pod runs, so a mock is the model server.

use std::process::{Child, Command, Stdio};
use std::{fs, path::Path};

use crate::rig::{Authority, Door, Home, Upstream, eventually, fake_secret, free_port, tool};

/// As the cluster's administrator: `METHOD PATH [BODY]` in, the answer out.
const ASK: &str = r#"
import ssl, sys, urllib.request as http
ca, token, method, url, *body = sys.argv[1:]
headers = {"authorization": f"Bearer {token}", "content-type": "application/yaml"}
request = http.Request(url, body[0].encode() if body else None, headers, method=method)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.load_verify_locations(ca)
print(http.build_opener(http.ProxyHandler({}), http.HTTPSHandler(context=tls)).open(request).read().decode())
"#;

const WORKLOAD: &str =
    "{metadata: {name: gpu}, spec: {replicas: 0, selector: {matchLabels: {app: gpu}},
    template: {metadata: {labels: {app: gpu}}, spec: {containers: [{name: vllm, image: vllm}]}}}}";

struct Cluster {
    files: Home,
    url: String,
    token: String,
    servers: [Child; 2],
}

impl Cluster {
    fn start() -> Self {
        let (files, authority, token) = (Home::empty(), Authority::new(), fake_secret());
        let admin = format!("{token},admin,1,system:masters");
        for (name, text) in [
            ("ca", &authority.root),
            ("cert", &authority.certificate),
            ("key", &authority.key),
            ("tokens", &admin),
        ] {
            fs::write(files.path(name), text).unwrap();
        }
        let [client, peer, port] = [(); 3].map(|()| free_port());
        let run = |program, arguments: String| {
            let mut command = Command::new(tool(program));
            command.args(arguments.split_whitespace()).current_dir(files.path("")).env_clear();
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        };
        let etcd = format!("http://127.0.0.1:{client}");
        let servers = [
            run(
                "DOORMAN_TEST_ETCD",
                format!(
                    "--listen-client-urls {etcd} --advertise-client-urls {etcd} --listen-peer-urls http://127.0.0.1:{peer}"
                ),
            ),
            run(
                "DOORMAN_TEST_KUBE_APISERVER",
                format!(
                    "--etcd-servers {etcd} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port} \
                 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 --authorization-mode RBAC \
                 --tls-cert-file cert --tls-private-key-file key --token-auth-file tokens \
                 --service-account-issuer test --service-account-key-file cert --service-account-signing-key-file key"
                ),
            ),
        ];
        let cluster = Self { files, url: format!("https://127.0.0.1:{port}"), token, servers };
        eventually("the API server start", || {
            cluster.ask("POST", "/api/v1/namespaces", Some("metadata: {name: ai}"))
        });
        cluster
    }

    fn ask(&self, method: &str, path: &str, body: Option<&str>) -> Option<serde_json::Value> {
        let mut python = Command::new(tool("DOORMAN_TEST_PYTHON"));
        python
            .args(["-c", ASK])
            .arg(self.files.path("ca"))
            .args([&self.token, method])
            .arg(format!("{}{path}", self.url));
        serde_json::from_slice(&python.args(body).output().unwrap().stdout).ok()
    }

    fn create(&self, group: &str, kind: &str, yaml: &str) -> serde_json::Value {
        self.ask("POST", &format!("/{group}/v1/namespaces/ai/{kind}"), Some(yaml)).expect(kind)
    }

    fn pods(&self, kind: &str) -> u64 {
        let workload = self.ask("GET", &format!("/apis/apps/v1/namespaces/ai/{kind}/gpu"), None);
        workload.unwrap()["spec"]["replicas"].as_u64().unwrap()
    }

    fn issue_token(&self, account: &str, to: &Path) -> String {
        let issued = self.create("api", &format!("serviceaccounts/{account}/token"), "spec: {}");
        let token = issued["status"]["token"].as_str().unwrap();
        fs::write(to, format!("{token}\n")).unwrap();
        token.into()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for server in &mut self.servers {
            _ = (server.kill(), server.wait());
        }
    }
}

#[test]
fn a_workload_is_scaled_with_the_service_accounts_token_and_only_the_shipped_role() {
    let (cluster, server) = (Cluster::start(), Upstream::answering());
    let shipped: Vec<_> =
        include_str!("../../../../fixtures/compute/rbac.yaml").split("---").collect();
    cluster.create("api", "serviceaccounts", shipped[0]);
    cluster.create("apis/rbac.authorization.k8s.io", "roles", shipped[1]);
    cluster.create("apis/rbac.authorization.k8s.io", "rolebindings", shipped[2]);
    cluster.create("api", "serviceaccounts", "metadata: {name: stranger}");
    for kind in ["deployment", "statefulset"] {
        let (kinds, token_file) = (format!("{kind}s"), cluster.files.path("token"));
        cluster.create("apis/apps", &kinds, WORKLOAD);
        let token = cluster.issue_token("doorman", &token_file);
        let mut door = Door::with(&format!(
            r#"listen = "127.0.0.1:0"
            deployments.large = {{ upstream = "gpu", model = "large" }}
            models.large.interactive_standard = ["large"]
            workflows.reply = {{}}
            modules.support = {{}}
            [upstreams.gpu]
            compute = "burst"
            api = "vllm"
            url = "{}"
            lifecycle = {{ driver = "kubernetes", namespace = "ai", {kind} = "gpu", pods = 2, api_server = "{}", token_file = {token_file:?}, ca_file = {:?} }}"#,
            server.url(),
            cluster.url,
            cluster.files.path("ca"),
        ));
        door.wait_for_state("gpu", "stopped");
        door.chat("large").send().ok();
        assert_eq!(cluster.pods(&kinds), 2);
        door.crash();
        door.start_again();
        door.wait_for_state("gpu", "ready");

        cluster.issue_token("stranger", &token_file);
        assert!(door.admin_fails("burst stop gpu", "").contains("needs `get` and `patch`"));
        cluster.issue_token("doorman", &token_file);
        door.wait_for_state("gpu", "stopped");
        assert_eq!(cluster.pods(&kinds), 0);
        assert_eq!(
            door.machine_story("gpu"),
            ["start call", "ready", "found", "stop_failed operator", "stop operator"]
        );
        assert!(!door.holds(&token));
    }
}
