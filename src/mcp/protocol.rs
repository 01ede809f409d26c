//! The MCP protocol: lists the tools and prompts, and passes calls on.

use std::sync::mpsc::Sender;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
    GetPromptResult, Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, Prompt, PromptArgument, PromptMessage, Role, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::tools::TOOLS;
use super::{Call, Caller, Update};
use crate::engine::skills::Skill;
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Command, hint};

const INSTRUCTIONS: &str = "\
stack turns a plan into stacked git branches: a ticket is one branch and one pull request, and a phase is one commit. \
Call load_skill with `plan` before you write a plan, and with `execute` before you carry one out. \
A `ticket` is a slug or a position. `plan` is a slug, by default the current plan's. `dry_run` only shows what would happen. \
`next` says what can be done now. Replies leave out whatever is empty or false. \
A `stack` command in a hint has no tool: run it in a shell, unless it is the user's. \
Submit only when the user confirms. Only the user approves, accepts or trusts.";

/// The prompts' one argument.
const REQUEST: &str = "request";

struct Server(Sender<Call>);

/// Runs the session on this thread.
pub(super) fn run(calls: Sender<Call>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().at("mcp")?;
    let failure = |cause: &dyn std::fmt::Display| {
        let hint = hint!("have an MCP client start {} as a stdio server", Command::Mcp);
        Error::new(Code::InvalidInput, format!("the MCP session failed: {cause}"), hint)
    };
    let ended = runtime.block_on(async {
        match Server(calls).serve(rmcp::transport::stdio()).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|cause| failure(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(failure(&cause)),
        }
    });
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    ended
}

fn unknown(what: &str, name: &str) -> ErrorData {
    let hint = format!("`{what}s/list` names them; only a person approves, accepts or trusts");
    let error = Error::new(Code::NotFound, format!("there is no {what} `{name}`"), hint);
    ErrorData::invalid_params(error.message.clone(), serde_json::to_value(error).ok())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_tools().build())
            .with_server_info(Implementation::new("stack", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.iter().map(|tool| tool.describe()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| unknown("tool", &request.name))?;
        let (caller, mut updates) = tokio::sync::mpsc::unbounded_channel();
        let arguments = request.arguments.unwrap_or_default();
        let _ = self.0.send(Call { tool, arguments, caller: Caller(caller) });
        let mut steps = 0.0;
        loop {
            match context.ct.run_until_cancelled(updates.recv()).await.flatten() {
                Some(Update::Done(result)) => return Ok((*result).into()),
                Some(Update::Began(label)) => {
                    steps += 1.0;
                    if let Some(token) = context.meta.get_progress_token() {
                        let step = ProgressNotificationParam::new(token, steps).with_message(label);
                        let _ = context.peer.notify_progress(step).await;
                    }
                }
                None => return Err(ErrorData::internal_error("the call was cancelled", None)),
            }
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = Skill::built_in().map(|skill| {
            let request = PromptArgument::new(REQUEST)
                .with_description("What you want done")
                .with_required(false);
            Prompt::new(skill.name, Some(skill.description), Some(vec![request]))
        });
        Ok(ListPromptsResult::with_all_items(prompts.collect()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let skill = Skill::built_in().find(|skill| skill.name == request.name);
        let skill = skill.ok_or_else(|| unknown("prompt", &request.name))?;
        let wanted = request.arguments.as_ref().and_then(|given| given.get(REQUEST)?.as_str());
        let texts = [Some(&*skill.text), wanted.filter(|wanted| !wanted.trim().is_empty())];
        let messages =
            texts.into_iter().flatten().map(|text| PromptMessage::new_text(Role::User, text));
        Ok(GetPromptResult::new(messages.collect()).with_description(skill.description).into())
    }
}
