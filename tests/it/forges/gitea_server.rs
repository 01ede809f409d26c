//! One real Gitea process for the whole run, offline and on loopback.

use std::collections::HashMap;
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};

use super::{AUTHOR, OWNER, READER, REVIEWER, STRANGER};
use crate::harness::tools::program_in;

const SETTINGS: &str = "
[server]
HTTP_ADDR = 127.0.0.1
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel

; Under load a channel can keep an item marked as queued, and that review is never checked again.
[queue.pr_patch_checker]
TYPE = immediate
[log]
LEVEL = Warn
logger.access.MODE = access
ACCESS_LOG_TEMPLATE = {{.Ctx.Req.Method}} {{.Ctx.Req.URL.RequestURI}} {{.Ctx.Req.UserAgent}}
[log.access]
MODE = file
LEVEL = Info
FILE_NAME = access.log
FLAGS = none
";

/// Runs the server until its own input is closed, then deletes the server's folder.
///
/// A static is never dropped, but the system closes that pipe however the tests end.
const SUPERVISOR: &str =
    r#"folder=$1; shift; "$@" & read -r _; kill -9 $!; wait; rm -rf "$folder""#;

pub struct Server {
    pub url: String,
    /// By user name.
    tokens: HashMap<&'static str, String>,
    program: PathBuf,
    supervisor: Option<Child>,
    folder: tempfile::TempDir,
}

/// Asks until there is an answer, for a minute at most.
#[track_caller]
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(start.elapsed().as_secs() < 60, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

impl Server {
    /// Starts the server on first use.
    pub fn shared() -> &'static Self {
        static SERVER: OnceLock<Server> = OnceLock::new();
        SERVER.get_or_init(Self::start)
    }

    fn start() -> Self {
        let program = program_in("STACK_TEST_GITEA", "gitea");
        let (url, tokens, supervisor) = Default::default();
        let folder = tempfile::tempdir().unwrap();
        let mut server = Self { url, tokens, program, supervisor, folder };
        server.configure();
        server.run("migrate");
        for name in [AUTHOR, REVIEWER, READER, STRANGER] {
            server.tokens.insert(name, server.add_user(name));
        }
        server.listen();
        server.call(AUTHOR, "POST", "/orgs", json!({"username": OWNER}));
        server
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes the settings, with a port that is free now.
    fn configure(&mut self) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        self.url = format!("http://127.0.0.1:{port}");
        let as_root = self.folder.path().metadata().unwrap().uid() == 0;
        let root = if as_root { "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n" } else { "" };
        let address =
            format!("HTTP_PORT = {port}\nROOT_URL = {0}/\nLOCAL_ROOT_URL = {0}/", self.url);
        let settings = SETTINGS.replace("[server]", &format!("{root}[server]\n{address}"));
        fs::write(self.file("app.ini"), settings).unwrap();
    }

    /// Adds Gitea's environment and arguments to `command`.
    fn prepare(&self, command: &mut Command, line: &str) {
        let home = self.folder.path();
        command.env_clear().env("PATH", env::var_os("PATH").unwrap());
        command.env("HOME", home).env("GITEA_WORK_DIR", home).current_dir(home);
        command.envs(env::var_os("USER").map(|user| ("USER", user)));
        command.arg("--config").arg(self.file("app.ini")).args(line.split(' '));
    }

    fn run(&self, line: &str) -> String {
        let mut command = Command::new(&self.program);
        self.prepare(&mut command, line);
        let output = command.output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "gitea {line}\n{out}{err}");
        out.into_owned()
    }

    /// Returns the user's token.
    fn add_user(&self, name: &str) -> String {
        let said = self.run(&format!(
            "admin user create --username {name} --email {name}@example.test --random-password \
             --must-change-password=false --access-token"
        ));
        let token = regex::Regex::new(r"\b[0-9a-f]{40}\b").unwrap().find(&said);
        token.unwrap_or_else(|| panic!("no token in:\n{said}")).as_str().into()
    }

    /// If another test takes the port first, this fails, and the next test starts a new server.
    fn listen(&mut self) {
        self.configure();
        let log = File::create(self.file("web.log")).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISOR, "-"]).arg(self.folder.path()).arg(&self.program);
        self.prepare(&mut command, "web");
        // In its own process group, so that Ctrl-C does not end it before it has cleaned up.
        command.process_group(0).stdin(Stdio::piped());
        self.supervisor =
            Some(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        wait_for("Gitea to start", || {
            matches!(self.send(AUTHOR, "GET", "/user", String::new()), Ok((200, _))).then_some(())
        });
    }

    pub fn token(&self, who: &str) -> String {
        self.tokens[who].clone()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.file("web.log")).unwrap_or_default()
    }

    /// A line for each request: its method, path and user agent.
    pub fn access_log(&self) -> String {
        fs::read_to_string(self.file("log/access.log")).unwrap_or_default()
    }

    /// Calls the API as the user `who`. The call must succeed.
    pub fn call(&self, who: &str, method: &str, path: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, reply) = self.send(who, method, path, body).unwrap();
        assert!(status < 300, "{method} {path}: {status} {reply}");
        serde_json::from_str(&reply).unwrap_or_default()
    }

    /// One call to the API, and the reply's status and text.
    pub fn send(
        &self,
        who: &str,
        method: &str,
        path: &str,
        body: String,
    ) -> Result<(u16, String), ureq::Error> {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(Duration::from_secs(60))).build().new_agent();
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/api/v1{path}", self.url))
            .header("Authorization", format!("token {}", self.token(who)))
            .header("Content-Type", "application/json");
        let mut reply = agent.run(request.body(body)?)?;
        Ok((reply.status().as_u16(), reply.body_mut().read_to_string()?))
    }
}
