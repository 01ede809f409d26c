//! The fakes' HTTP server: the token, the log of requests, and faults.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};
use url::Url;

use super::feedback::LOG;
use super::model::Model;
use super::wire::{Call, Reply};
use super::{OWNER, Which, github, gitlab};

pub const TOKEN: &str = "loopback-token-5f1d7c09b2";

#[derive(Clone, Debug)]
pub enum Fault {
    Status(u16),
    /// 403 on GitHub and 429 on GitLab, with `Retry-After`.
    RateLimit {
        retry_after: u64,
    },
    /// Never answers.
    Hang,
    /// Does the work, then answers 502.
    LoseReply,
    /// 307 to this address.
    Redirect(String),
    /// 400, quoting the `Authorization` header.
    EchoToken,
}

pub struct Rule {
    pub method: String,
    pub suffix: String,
    pub times: usize,
    pub fault: Fault,
}

pub struct Shared {
    pub model: Model,
    pub rules: Vec<Rule>,
    pub writes: Vec<String>,
    pub requests: usize,
}

pub struct Fake {
    shared: Arc<Mutex<Shared>>,
    server: Arc<Server>,
    thread: Option<JoinHandle<()>>,
}

impl Fake {
    pub fn start(which: Which, home: &Path) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let model = Model::new(which, format!("http://{}", server.server_addr()), home.into());
        model.bare(OWNER).init();
        let shared = Shared { model, rules: Vec::new(), writes: Vec::new(), requests: 0 };
        let shared = Arc::new(Mutex::new(shared));
        let (listener, state) = (server.clone(), shared.clone());
        let thread = Some(thread::spawn(move || serve(&listener, &state)));
        Self { shared, server, thread }
    }

    pub fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.server.unblock();
        let crashed = self.thread.take().is_some_and(|thread| thread.join().is_err());
        assert!(!crashed || thread::panicking(), "the fake forge panicked");
    }
}

fn serve(server: &Server, shared: &Mutex<Shared>) {
    let mut hanging = Vec::new();
    for mut request in server.incoming_requests() {
        let Some(reply) = shared.lock().unwrap().answer(&mut request) else {
            hanging.push(request);
            continue;
        };
        let reply = reply.with("Content-Type", "application/json");
        let mut response = Response::from_data(
            reply.body.as_str().map_or_else(|| reply.body.to_string(), Into::into),
        );
        for (name, value) in reply.headers {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        // The client may have given up.
        let _ = request.respond(response.with_status_code(reply.status));
    }
}

fn header(request: &Request, name: &'static str) -> String {
    let found = request.headers().iter().find(|header| header.field.equiv(name));
    found.map(|header| header.value.to_string()).unwrap_or_default()
}

impl Shared {
    fn answer(&mut self, request: &mut Request) -> Option<Reply> {
        let url = Url::parse(&format!("{}{}", self.model.url, request.url())).unwrap();
        let mut bytes = Vec::new();
        let _ = request.as_reader().read_to_end(&mut bytes);
        let is_json = header(request, "Content-Type").starts_with("application/json");
        let call = Call {
            method: request.method().to_string(),
            query: url.query_pairs().into_owned().collect(),
            body: serde_json::from_slice(&bytes).ok().filter(|_| is_json).unwrap_or(Value::Null),
            url,
        };
        self.requests += 1;
        if call.method != "GET" && !call.text("query").is_some_and(|it| it.starts_with("query")) {
            self.writes.push(format!("{} {}", call.method, call.url.path()));
        }
        let authorization = header(request, "Authorization");
        if call.url.path() == "/signed" {
            assert_eq!(authorization, "", "the token was sent to a log's signed link");
            return Some(Reply::new(200, LOG.into()));
        }
        let on_github = self.model.which == Which::Github;
        if authorization != format!("Bearer {TOKEN}") {
            let message = if on_github { "Bad credentials" } else { "401 Unauthorized" };
            return Some(Reply::error(401, message));
        }
        let is_stack = header(request, "User-Agent").starts_with("stack/");
        if on_github && is_stack && header(request, "X-GitHub-Api-Version").is_empty() {
            return Some(Reply::error(400, "the fake wants to be told the API's version"));
        }
        Some(match self.fault(&call) {
            None => self.work(&call),
            Some(Fault::Status(status)) => {
                Reply::error(status, tiny_http::StatusCode(status).default_reason_phrase())
            }
            Some(Fault::RateLimit { retry_after }) => match on_github {
                true => Reply::error(403, "You have exceeded a secondary rate limit."),
                false => Reply::error(429, "Retry later"),
            }
            .with("Retry-After", retry_after),
            Some(Fault::Hang) => return None,
            Some(Fault::LoseReply) => {
                self.work(&call);
                Reply::error(502, "Bad Gateway")
            }
            Some(Fault::Redirect(to)) => Reply::error(307, "Moved").with("Location", to),
            Some(Fault::EchoToken) => Reply::error(400, &format!("Bad header: {authorization}")),
        })
    }

    fn fault(&mut self, call: &Call) -> Option<Fault> {
        let rule = self.rules.iter_mut().find(|rule| {
            rule.times > 0 && rule.method == call.method && call.url.path().ends_with(&rule.suffix)
        })?;
        rule.times -= 1;
        Some(rule.fault.clone())
    }

    fn work(&mut self, call: &Call) -> Reply {
        self.model.refresh();
        let answer =
            if self.model.which == Which::Github { github::answer } else { gitlab::answer };
        let mut reply = answer(&mut self.model, call).unwrap_or_else(|refusal| refusal);
        record(call, &reply);
        without_type_names(&mut reply.body);
        reply
    }
}

/// Adds the exchange to the file that `.ci/forge-api` checks against the published descriptions.
fn record(call: &Call, reply: &Reply) {
    let Some(path) = std::env::var_os("STACK_TEST_FORGE_LOG") else { return };
    let exchange = json!({
        "method": call.method, "path": call.url.path(), "query": call.query, "request": call.body,
        "status": reply.status, "reply": reply.body,
    });
    let mut log = File::options().create(true).append(true).open(path).unwrap();
    log.write_all(format!("{exchange}\n").as_bytes()).unwrap();
}

/// The fake names each GraphQL type for that check, but `stack` does not ask for the names.
fn without_type_names(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.shift_remove("__typename");
            fields.values_mut().for_each(without_type_names);
        }
        Value::Array(items) => items.iter_mut().for_each(without_type_names),
        _ => {}
    }
}
