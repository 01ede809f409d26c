//! git's own HTTP back end and OpenSSH's server, each on a loopback port of its own.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use tiny_http::{Header, Request, Response};

use crate::harness::*;

pub const USER: &str = "test";
pub const PASSWORD: &str = "sesame";
/// The two, as HTTP's basic scheme sends them.
const AUTHORIZATION: &str = "Basic dGVzdDpzZXNhbWU=";

/// Serves the test's `origin.git` until it is dropped.
pub struct Server {
    pub url: String,
    stop: Box<dyn Fn()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Server {
    fn drop(&mut self) {
        (self.stop)();
        let crashed = self.thread.take().is_some_and(|thread| thread.join().is_err());
        assert!(!crashed || thread::panicking(), "the server panicked");
    }
}

/// A command can be run many times but not copied, so each request gets one like it.
fn like(model: &Command) -> Command {
    let mut command = Command::new(model.get_program());
    command.env_clear().envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(model.get_args());
    command
}

impl Server {
    /// Asks for [`USER`] and [`PASSWORD`], even to read.
    pub fn http(r: &Repo) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let mut backend = r.command("git");
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", r.at("..").root);
        backend.env("GIT_HTTP_EXPORT_ALL", "1").env("REMOTE_USER", USER);
        let listener = server.clone();
        let thread = thread::spawn(move || {
            listener.incoming_requests().for_each(|request| answer(request, like(&backend)));
        });
        Self {
            url: format!("http://{}/origin.git", server.server_addr()),
            stop: Box::new(move || server.unblock()),
            thread: Some(thread),
        }
    }

    /// Lets in the key `~/ssh/user` alone, and points the repository's `ssh` at that.
    pub fn ssh(r: &Repo, sshd: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        r.sh(SSH_FILES);
        let home = r.at("..").root;
        if home.metadata().unwrap().uid() == 0 {
            // As root, Debian's sshd will not start without this empty folder.
            let _ = std::fs::create_dir("/run/sshd");
        }
        // With `-i` it serves one connection on its standard streams, so the port is ours to keep.
        let mut model = r.command(sshd.to_str().unwrap());
        model.arg("-i").arg("-f").arg(home.join("ssh/server")).arg("-E").arg(home.join("ssh/log"));
        let stopped = Arc::new(AtomicBool::new(false));
        let is_stopped = stopped.clone();
        let thread = thread::spawn(move || {
            let connections =
                listener.incoming().take_while(|_| !is_stopped.load(Ordering::SeqCst));
            let children: Vec<Child> = connections
                .map(|connection| {
                    let socket = OwnedFd::from(connection.unwrap());
                    like(&model).stdin(socket.try_clone().unwrap()).stdout(socket).spawn().unwrap()
                })
                .collect();
            // Each ends with its connection, and every client has ended by now.
            for mut child in children {
                let _ = child.wait();
            }
        });
        Self {
            url: format!("ssh://{address}{}/origin.git", home.display()),
            stop: Box::new(move || {
                stopped.store(true, Ordering::SeqCst);
                let _ = TcpStream::connect(address);
            }),
            thread: Some(thread),
        }
    }
}

const SSH_FILES: &str = r#"git config core.sshCommand "ssh -F '$HOME/ssh/client'"
mkdir ~/ssh; cd ~/ssh
for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
cp user.pub allowed
echo "loopback $(cat host.pub)" >known
cat >server <<END
HostKey "$PWD/host"
AuthorizedKeysFile "$PWD/allowed"
AuthenticationMethods publickey
StrictModes no
DisableForwarding yes
PermitUserRC no
SetEnv "HOME=$HOME" "PATH=$PATH" GIT_CONFIG_NOSYSTEM=1
END
cat >client <<END
IdentityFile "$PWD/user"
IdentitiesOnly yes
IdentityAgent none
HostKeyAlias loopback
UserKnownHostsFile "$PWD/known"
GlobalKnownHostsFile none
KexAlgorithms curve25519-sha256
BatchMode yes
END"#;

/// Hands a request to `git http-backend`, which speaks CGI.
fn answer(mut request: Request, mut backend: Command) {
    let mut body = Vec::new();
    request.as_reader().read_to_end(&mut body).unwrap();
    let header = |name: &'static str| {
        let found = request.headers().iter().find(|header| header.field.equiv(name));
        found.map_or("", |header| header.value.as_str())
    };
    if header("Authorization") != AUTHORIZATION {
        let challenge: Header = "WWW-Authenticate: Basic realm=\"git\"".parse().unwrap();
        return request.respond(Response::empty(401).with_header(challenge)).unwrap();
    }
    let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
    backend.envs([
        ("REQUEST_METHOD", request.method().as_str()),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("Content-Type")),
        ("CONTENT_LENGTH", &body.len().to_string()),
        ("HTTP_CONTENT_ENCODING", header("Content-Encoding")),
        ("GIT_PROTOCOL", header("Git-Protocol")),
    ]);
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&body).unwrap();
    let output = child.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let mut response = Response::from_data(&output[end + 4..]);
    for line in str::from_utf8(&output[..end]).unwrap().lines() {
        match line.strip_prefix("Status: ") {
            Some(status) => {
                response = response.with_status_code(status[..3].parse::<u16>().unwrap())
            }
            None => response.add_header(line.parse::<Header>().unwrap()),
        }
    }
    request.respond(response).unwrap();
}
