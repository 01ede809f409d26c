//! A client that speaks raw JSON-RPC to the real server, and so sees every byte that it writes.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{BIN, Repo};

pub struct Client<'a> {
    repo: &'a Repo,
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u32,
    pub notifications: Vec<Value>,
}

impl<'a> Client<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        let log = std::fs::File::create(repo.root.join("../server.log")).unwrap();
        let mut command = repo.command(BIN);
        command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut server = command.spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { repo, server, lines, last_id: 0, notifications: Vec::new() };
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "stack");
        client.write(json!({ "method": "notifications/initialized" }));
        client
    }

    pub fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u32 {
        self.last_id += 1;
        self.write(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// The response to a request. Any line that is not the protocol's fails the test.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        for line in &mut self.lines {
            let line = line.unwrap();
            let message: Value = serde_json::from_str(&line).expect(&line);
            assert_eq!(message["jsonrpc"], "2.0");
            if message["id"] == id {
                return message;
            }
            self.notifications.push(message);
        }
        panic!("the server ended:\n{}", self.repo.read("../server.log"));
    }

    fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let params =
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": 1 } });
        self.request("tools/call", params)["result"].take()
    }

    /// The reply of a call that must succeed: its fields, or its text.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{tool}: {result}");
        let text = result["content"][0]["text"].take();
        let Some(fields) = result.get("structuredContent") else { return text };
        assert_eq!(text, fields.to_string());
        fields.clone()
    }

    /// The reply of a call that must fail with this code, and a hint.
    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let mut result = self.result(tool, arguments.clone());
        assert_eq!(result["isError"], true, "{tool} {arguments}: {result}");
        let fields = result["structuredContent"].take();
        assert_eq!(fields["error"]["code"], code, "{tool} {arguments}: {fields}");
        assert!(fields["error"]["hint"].is_string());
        fields
    }

    /// The same, for a call that must also change nothing. Returns the error.
    #[track_caller]
    pub fn refuses(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        let before = self.repo.snapshot();
        let error = self.fails(tool, arguments, code)["error"].to_string();
        assert_eq!(self.repo.snapshot(), before, "{tool} changed something");
        error
    }

    /// Closes the server's input, after which it must end cleanly.
    pub fn hang_up(mut self) {
        self.server.stdin.take();
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
