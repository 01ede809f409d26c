//! A real Gitea process, offline and on loopback, with two users.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::{AUTHOR, REVIEWER};
use crate::setups::tools::or_skip;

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
[log]
LEVEL = Warn
";

pub struct Server {
    pub url: String,
    /// The two users' tokens.
    pub author: String,
    pub reviewer: String,
    program: PathBuf,
    child: Option<Child>,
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

fn program() -> Option<PathBuf> {
    let named = env::var_os("STACK_TEST_GITEA").map(PathBuf::from);
    let path = env::var_os("PATH").unwrap();
    let on_path = env::split_paths(&path).map(|folder| folder.join("gitea"));
    let found = named.into_iter().chain(on_path).find(|file| file.is_file());
    or_skip(found, "no gitea in $STACK_TEST_GITEA or on PATH")
        .map(|file| std::path::absolute(file).unwrap())
}

impl Server {
    pub fn start() -> Option<Self> {
        let (program, folder) = (program()?, tempfile::tempdir().unwrap());
        let (url, author, reviewer) = Default::default();
        let mut server = Self { url, author, reviewer, program, child: None, folder };
        server.configure();
        server.run("migrate");
        server.author = server.add_user(AUTHOR);
        server.reviewer = server.add_user(REVIEWER);
        // Another test may take the port between our choosing it and Gitea's binding it.
        let up = (0..3).any(|_| server.listen());
        assert!(up, "Gitea did not start");
        Some(server)
    }

    fn home(&self) -> &Path {
        self.folder.path()
    }

    /// Writes the settings, with a port that is free now.
    fn configure(&mut self) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        self.url = format!("http://127.0.0.1:{port}");
        let as_root = self.home().metadata().unwrap().uid() == 0;
        let root = if as_root { "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n" } else { "" };
        let address =
            format!("HTTP_PORT = {port}\nROOT_URL = {0}/\nLOCAL_ROOT_URL = {0}/", self.url);
        let settings = SETTINGS.replace("[server]", &format!("{root}[server]\n{address}"));
        fs::write(self.home().join("app.ini"), settings).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap());
        command.env("HOME", self.home()).env("GITEA_WORK_DIR", self.home());
        command.envs(env::var_os("USER").map(|user| ("USER", user)));
        command.current_dir(self.home()).stdin(Stdio::null());
        command.arg("--config").arg(self.home().join("app.ini")).args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "gitea {line}\n{out}{err}");
        out.into_owned()
    }

    /// Returns the user's token.
    pub fn add_user(&self, name: &str) -> String {
        let said = self.run(&format!(
            "admin user create --username {name} --email {name}@example.test --random-password \
             --must-change-password=false --access-token"
        ));
        let token = regex::Regex::new(r"\b[0-9a-f]{40}\b").unwrap().find(&said);
        token.unwrap_or_else(|| panic!("no token in:\n{said}")).as_str().into()
    }

    fn listen(&mut self) -> bool {
        self.configure();
        let log = File::create(self.home().join("web.log")).unwrap();
        let mut command = self.command("web");
        command.stdout(log.try_clone().unwrap()).stderr(log);
        self.child = Some(command.spawn().unwrap());
        wait_for("Gitea to start", || {
            if self.child.as_mut().unwrap().try_wait().unwrap().is_some() {
                return Some(false);
            }
            let reply = self.send(&self.author, "GET", "/user", String::new());
            matches!(reply, Ok((200, _))).then_some(true)
        })
    }

    /// One call to the API, and the reply's status and text.
    pub fn send(
        &self,
        token: &str,
        method: &str,
        path: &str,
        body: String,
    ) -> Result<(u16, String), ureq::Error> {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(Duration::from_secs(60))).build().new_agent();
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/api/v1{path}", self.url))
            .header("Authorization", format!("token {token}"))
            .header("Content-Type", "application/json");
        let mut reply = agent.run(request.body(body)?)?;
        Ok((reply.status().as_u16(), reply.body_mut().read_to_string()?))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
        if thread::panicking() {
            let log = fs::read_to_string(self.home().join("web.log"));
            eprintln!("Gitea's log:\n{}", log.unwrap_or_default());
        }
    }
}
