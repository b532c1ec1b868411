// OpenCode has no command hooks, so this plugin runs ours at the moments when other CLIs would.
// Fleet Handoffs writes this file, and replaces it when its worker starts. `hooks.py` is the other side.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const HOOK_MILLISECONDS = 60_000;
const NO_ANSWER = "It finished an earlier compaction, and did not answer the prompt.";

function databasePath() {
  const data = process.env.XDG_DATA_HOME || join(homedir(), ".local", "share");
  return resolve(data, "opencode", process.env.OPENCODE_DB || "opencode.db");
}

// What the hook printed. One that fails says nothing, and never stops the agent.
function runHook(command, payload) {
  return new Promise((done) => {
    const hook = spawn("/bin/sh", ["-c", `${command} ${payload.hook_event_name}`], {
      stdio: ["pipe", "pipe", "ignore"],
      timeout: HOOK_MILLISECONDS,
    });
    let printed = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    hook.on("error", () => done(""));
    hook.on("close", () => done(printed));
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

// Only where the user has OpenCode ask. The last rule that matches wins, so theirs go after ours.
function allow(config, tool, patterns) {
  const given = config.permission;
  const permission = typeof given === "string" ? { "*": given } : { ...given };
  const rules = permission[tool] ?? permission["*"];
  const theirs = typeof rules === "string" ? { "*": rules } : rules;
  if (theirs?.["*"] !== "ask") return;
  const ours = Object.fromEntries(patterns.map((pattern) => [pattern, "allow"]));
  config.permission = { ...permission, [tool]: { "*": "ask", ...ours, ...theirs } };
}

function reminder(answers) {
  const text = answers.map((answer) => answer.context).filter(Boolean).join("\n\n");
  return text && `<system-reminder>\n${text}\n</system-reminder>`;
}

function tokensOf({ input, output, reasoning, cache }) {
  return input + output + reasoning + cache.read + cache.write;
}

export const FleetHandoffs = async ({ client, directory }, options) => {
  const loadedAt = Date.now();
  const sessions = new Map();
  let current; // the conversation of the last prompt
  let lastHook = Promise.resolve();

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, { id });
    return sessions.get(id);
  }

  async function lookUp(id) {
    const found = session(id);
    found.info ??= (await client.session.get({ path: { id } })).data;
    return found;
  }

  // One at a time, since OpenCode does not wait for those that its events start.
  function report(name, about, fields = {}) {
    const parent = about.info?.parentID;
    const payload = {
      hook_event_name: name,
      session_id: parent ?? about.id,
      agent_id: parent && about.id,
      transcript_path: join(databasePath(), parent ?? about.id),
      cwd: directory,
      permission_mode: about.agent,
      usage: parent ? undefined : about.usage,
      ...fields,
    };
    lastHook = lastHook.then(() => runHook(options.command, payload));
    return lastHook;
  }

  function howItBegins(about) {
    if (about === current) return about.needsBriefing && "compact";
    if (about.wasPrompted || !(about.info?.time.created >= loadedAt)) return "resume";
    return current ? "clear" : "startup";
  }

  // OpenCode says nothing when a context begins, so that is told when the model first needs it.
  async function begin(about) {
    const source = !about.info?.parentID && howItBegins(about);
    if (!source) return {};
    current = about;
    about.needsBriefing = false;
    return report("SessionStart", about, { source });
  }

  function noteCompaction(about) {
    if (about.info?.parentID || !about.compaction) return;
    const trigger = about.compaction.auto ? "auto" : "manual";
    Object.assign(about, { compaction: null, usage: undefined, needsBriefing: true });
    current = about;
    report("PostCompact", about, { trigger });
  }

  function noteReply(about, message) {
    if (message.summary) return;
    if (about.turn) about.turn.replies.add(message.id);
    const tokens = tokensOf(message.tokens);
    if (tokens) about.usage = { id: message.id, tokens, window: about.window };
  }

  function notePart(about, part) {
    if (part.type === "compaction") about.compaction = part;
    if (part.type === "text" && about.turn?.replies.has(part.messageID)) about.turn.answer = part.text;
  }

  // It tries again by itself for as long as a limit lasts, so the turn stays open.
  function noteRetry(about, message) {
    if (!about.turn || about.turn.isLimited || !new RegExp(options.limit, "i").test(message)) return;
    about.turn.isLimited = true;
    report("StopFailure", about, { error: { data: { message } } });
  }

  function endTurn(about) {
    const turn = about.turn;
    about.turn = null;
    if (!turn || turn.error?.name === "MessageAbortedError") return;
    const error = turn.error ?? (turn.replies.size ? null : { data: { message: NO_ANSWER } });
    if (error) report("StopFailure", about, { error });
    else report("Stop", about, { last_assistant_message: turn.answer });
  }

  return {
    async config(config) {
      for (const [tool, patterns] of Object.entries(options.allow)) allow(config, tool, patterns);
      const skills = join(directory, options.skills);
      if (existsSync(skills)) {
        config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), skills] };
      }
    },

    async event({ event: { type, properties } }) {
      if (!properties?.sessionID) return;
      const about = session(properties.sessionID);
      const { info, part, status, error } = properties;
      if (type === "session.created") about.info = info;
      if (type === "message.updated" && info.role === "assistant") noteReply(about, info);
      if (type === "message.part.updated") notePart(about, part);
      if (type === "session.status" && status.type === "retry") noteRetry(about, status.message);
      if (type === "session.error" && about.turn) about.turn.error = error;
      if (type === "session.compacted") noteCompaction(about);
      if (type === "session.compacted" && about.turn) about.turn.error = null; // it was too long
      if (type === "session.idle") endTurn(about);
    },

    async "command.execute.before"({ sessionID, command, arguments: words }) {
      session(sessionID).typed = `/${command} ${words}`.trim();
    },

    async "chat.params"({ sessionID, agent, model }) {
      const about = session(sessionID);
      if (agent === about.agent) about.window = model.limit?.context;
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const about = await lookUp(sessionID);
      const said = parts.filter((part) => part.type === "text" && !part.synthetic);
      const typed = about.typed;
      about.typed = null;
      if (about.info?.parentID || !(said.length || typed)) return;
      if (typed && said.length) said[0].metadata = { ...said[0].metadata, typed };
      about.agent = message.agent;
      const prompt = typed ?? said.map((part) => part.text).join("\n");
      const answers = [await begin(about), await report("UserPromptSubmit", about, { prompt })];
      about.wasPrompted = true;
      about.turn = { replies: new Set() };
      const text = reminder(answers);
      const id = `${parts.at(-1).id}f`; // parts are ordered by their ids
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },

    // It is about to tell itself to go on, with no prompt that a briefing could go with.
    async "experimental.compaction.autocontinue"({ sessionID, message }) {
      const about = await lookUp(sessionID);
      about.compaction = { auto: true };
      noteCompaction(about);
      const text = reminder([await begin(about)]);
      if (!text) return;
      const { agent, model } = message;
      const parts = [{ type: "text", synthetic: true, text }];
      const body = { noReply: true, agent, model, variant: model.variant, parts };
      await client.session.prompt({ path: { id: sessionID }, body });
    },

    async "tool.execute.before"({ sessionID, tool }, { args }) {
      const about = await lookUp(sessionID);
      if (about.turn) about.turn.isLimited = false;
      const { deny } = await report("PreToolUse", about, { tool_name: tool, tool_input: args });
      if (deny) throw new Error(deny);
    },

    async "tool.execute.after"({ sessionID, tool, args }, result) {
      const about = await lookUp(sessionID);
      const call = { tool_name: tool, tool_input: args };
      const opening = about === current ? await begin(about) : {};
      const text = reminder([opening, await report("PostToolUse", about, call)]);
      if (!text || !result) return;
      if (result.content) result.content.push({ type: "text", text }); // of an MCP server
      else result.output += `\n\n${text}`;
    },

    async dispose() {
      await report("SessionEnd", current ?? { id: "" }, { reason: "exit", transcript_path: "" });
    },
  };
};
