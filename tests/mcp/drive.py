"""Takes a plan from nothing to merged through the official MCP client SDK. `.ci/mcp` runs it."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

Json = dict[str, Any]
# The newest protocol version that both sides know, then the older `initialize` handshake.
Mode = Literal["auto", "legacy"]
MODES: tuple[Mode, ...] = ("auto", "legacy")


class Project:
    """A repository with a bare remote, cut off from the machine's own git settings."""

    def __init__(self, home: Path) -> None:
        self.root = home / "work"
        self.root.mkdir()
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self.sh("""
            git config --global user.name Test && git config --global user.email test@example.test
            git init -q -b main && git init -q --bare -b main ../origin.git
            mkdir -p .agents/skills/manners && echo 'Say please.' >.agents/skills/manners/SKILL.md
            git add . && git commit -qm root
            git remote add origin ../origin.git && git push -qu origin main
        """)

    def sh(self, script: str) -> str:
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.root, env=self.env, check=True, text=True, stdout=subprocess.PIPE
        )
        return done.stdout.strip()


class Agent:
    """Calls tools, and remembers which."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.used: set[str] = set()

    async def call(self, tool: str, fails: str | None = None, **arguments: object) -> Json:
        self.used.add(tool)
        result = await self.client.call_tool(tool, arguments)
        block = result.content[0]
        assert isinstance(block, TextContent)
        reply: Json = result.structured_content or {"text": block.text}
        assert result.is_error == (fails is not None), (tool, reply)
        assert fails is None or (reply["error"]["code"] == fails and reply["error"]["hint"]), (tool, reply)
        return reply


async def write_plan(agent: Agent) -> None:
    prompt = (await agent.client.get_prompt("plan")).messages[0].content
    assert isinstance(prompt, TextContent) and "create_plan" in prompt.text

    await agent.call("import_plan", text="# Scrap\n\nNot wanted.\n\n## Idea\n- [ ] Think\n")
    await agent.call("undo")
    assert (await agent.call("history"))["operations"][0]["state"] == "undone"
    await agent.call("redo")
    await agent.call("undo")
    await agent.call("draft_plan", fails="no_agent", task="Plan it, with no drafter set")
    assert (await agent.call("list_plans"))["plans"] == []

    hello: Json = {"name": "Hello", "skills": ["manners"], "acceptance": ["grep -q please hello"]}
    await agent.call("create_plan", intent="Greet people", slug="greet", tickets=[{"name": "Bye"}])
    await agent.call("add_ticket", **hello, phases=[{"name": "Wave", "tasks": ["Write wave"]}])
    await agent.call("move_ticket", ticket="hello", position=1)
    await agent.call("add_phase", ticket="hello", name="Say hello", tasks=["Write hello"])
    await agent.call("move_phase", phase="hello/2", position=1)
    await agent.call("add_phase", ticket="bye", name="Part")
    await agent.call("update_phase", phase="bye/1", name="Say bye")
    await agent.call("add_task", phase="bye/1", text="Write")
    await agent.call("update_task", task="bye/1/1", text="Write bye")
    await agent.call("update_plan", closed_decisions=["English only"])
    assert "Say bye" in (await agent.call("render_plan_markdown"))["text"]


async def build(agent: Agent, project: Project) -> None:
    """Does whatever `next` says until it says to submit, and starts what is left."""
    for _ in range(2):
        ready = (await agent.call("next"))["ready"]
        ticket = next(step["ticket"] for step in ready if step.get("tool") == "start_ticket")
        reply = await agent.call("start_ticket", ticket=ticket)
        assert reply["closed_decisions"] == ["English only"]
        for skill in reply["ticket"].get("skills", []):
            assert "Say please." in (await agent.call("load_skill", name=skill))["text"]
        while reply["next"]["tool"] == "commit_phase":
            name = reply["next"]["tasks"][0]["text"].removeprefix("Write ")
            (project.root / name).write_text(f"{name}\n")
            reply = await agent.call("commit_phase")
            assert reply["new_files"] == [name]

    await agent.call("verify_ticket", fails="verify_failed", ticket="hello")
    (project.root / "hello").write_text("hello, please\n")
    await agent.call("amend_phase", phase="hello/1")
    (project.root / "hello").write_text("hello, please, do\n")
    await agent.call("absorb")
    assert "+hello, please, do" in (await agent.call("diff", ticket="hello"))["diff"]
    assert (await agent.call("status"))["current"] == "bye"
    await agent.call("reword_phase", phase="hello/1", message="Say hello")
    for ticket in ("hello", "bye"):
        await agent.call("switch_ticket", ticket=ticket)
        assert project.sh("git branch --show-current") == f"stack/greet-{ticket}"
    assert (await agent.call("verify_ticket", ticket="hello"))["passed"]


async def ship(agent: Agent, project: Project) -> None:
    project.sh("git switch -q main; echo hi >wave; git add .; git commit -qm trunk; git push -q; git switch -q -")
    await agent.call("restack", fails="conflict")
    await agent.call("abort")
    assert (await agent.call("restack", fails="conflict"))["conflict"]["files"] == ["wave"]
    project.sh("echo both >wave")
    await agent.call("continue", stage=True)

    await agent.call("submit_ticket_for_review", ticket="bye")
    pushed = project.sh("git -C ../origin.git log --reverse --format=%s main..stack/greet-bye")
    assert pushed.splitlines() == ["Say hello", "Wave", "Say bye"], pushed
    await agent.call("get_feedback", fails="no_forge")
    await agent.call("reply_to_feedback", fails="no_forge", item="none", text="Done.")
    await agent.call("update_ticket", ticket="hello", status="reviewed")
    await agent.call("update_ticket", ticket="hello", status="completed")
    events = project.sh("cut -f2,4 .git/stack/events.log").splitlines()
    assert events[-2:] == ["ticket.reviewed\thello", "ticket.completed\thello"], events

    project.sh("git push -q origin stack/greet-bye:main")
    await agent.call("sync")
    plan = await agent.call("get_plan")
    assert plan["plan"]["status"] == "completed" and all(it["merged"] for it in plan["tickets"]), plan


async def reshape(agent: Agent, project: Project) -> None:
    project.sh("echo a >a; echo b >b")
    await agent.call("create_ticket", message="Add both")
    await agent.call("split", at="1/1", paths=["a"], name="Add a")
    project.sh("echo c >c")
    await agent.call("commit", message="Add c")
    await agent.call("split", at="1/2")
    await agent.call("fold_ticket")
    await agent.call("squash_phase", phase="1/2", message="Add a and b")
    await agent.call("delete_phase", phase="1/2")
    await agent.call("add_ticket", name="Docs", write_scope=["docs"])
    project.sh("mkdir docs; echo d >docs/d")
    await agent.call("split_by_plan")
    assert project.sh("git log --format=%s main..stack/docs").splitlines() == ["Docs", "Add a and b"]
    await agent.call("delete_ticket", ticket="docs")


async def drive(binary: str, mode: Mode) -> None:
    with tempfile.TemporaryDirectory() as home:
        project = Project(Path(home))
        subprocess.run([binary, "-q", "hooks", "install", "log"], cwd=project.root, env=project.env, check=True)
        server = StdioServerParameters(command=binary, args=["mcp"], cwd=project.root, env=project.env)
        async with Client(server, mode=mode, read_timeout_seconds=120) as client:
            agent = Agent(client)
            await write_plan(agent)
            await build(agent, project)
            await ship(agent, project)
            await reshape(agent, project)
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert agent.used == offered, agent.used ^ offered
            print(f"protocol {client.protocol_version}: a plan went from nothing to merged with {len(offered)} tools")


if __name__ == "__main__":
    for each in MODES:
        asyncio.run(drive(str(Path(sys.argv[1]).resolve()), each))
