"""Slack's Web API, with Socket Mode and the signed Events API."""

import asyncio
import hashlib
import hmac
import html
import json
import re
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path

import aiohttp
import yaml
from aiohttp import web

from tests.fakes.chat.base import MENTION, UNGATHERED, USERS, FakePlatform, Posted, Refused, links_in, shown

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-slack-secret", "xapp-slack-secret", "signing-secret"
MANIFEST = yaml.safe_load((Path(__file__).parents[3] / "config/slack-manifest.yaml").read_text())
CHANNELS = {name: f"D{number}" for name, number in USERS.items()} | {
    "room": "C500",
    "outside": "C600",
    "ops": "C700",
}
USER_PING = re.compile(r"<@U(\d+)>")
PING = re.compile(r"<[@#]\w|<!(here|channel|everyone|subteam)|(?<!\w)@(here|channel|everyone)")
SCOPE_OF_METHOD = {
    "conversations.open": "im:write",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "users.info": "users:read",
    "users.list": "users:read",
    "conversations.list": "channels:read",
    "assistant.threads.setSuggestedPrompts": "assistant:write",
}
USES_OF_A_RESPONSE_URL = 5
ERRORS = {
    "down": "service_unavailable",
    "blocked": "not_in_channel",
    "gone": "message_not_found",
    "markup": "invalid_blocks",
}


class FakeSlack(FakePlatform):
    name = "slack"
    largest_file = 2**30

    def __init__(self):
        super().__init__()
        self.socket, self.events_url = None, None
        self.unacknowledged = {}
        """Sent again to the next socket, as Slack's retries would be."""
        self.threads = {}
        self.profiles = {"stranger": {"is_restricted": True}}
        self.missing_scopes = {}
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.streamed = []
        self.uploads = {}
        self.responses_take_markdown = False
        """Incoming webhooks do not. Whether a `response_url` does is not documented."""
        self.responses = Counter()
        self.log = []
        """What people and apps have written, as `conversations.history` gives it, with its channel."""
        self.largest_page = 1000
        """An app that is sold outside the Marketplace gets 15."""
        self.refuses_threads = False
        self.suggestions = []

    @property
    def environ(self):
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"{self.url}/api/",
            **UNGATHERED,
        }

    def account(self, user):
        return f"slack:T1/U{USERS[user]}"

    def app(self):
        app = web.Application(client_max_size=self.largest_file)
        app.router.add_post("/upload/{file}", self._upload)
        app.router.add_route("*", "/api/{method}", self._serve)
        app.router.add_get("/socket", self._socket)
        app.router.add_post("/respond/{user}/{id}", self._respond)
        app.router.add_get("/files/{file}", self._download)
        return app

    async def share(self, user, files, caption="", where=None, mention=True):
        hosted = {name: self.host_file(name, content) for name, content in files.items()}
        listed = [
            {"id": file_id, "name": name, "mimetype": media_type, "size": size}
            for name, (file_id, media_type, size) in hosted.items()
        ]
        return await self.write(
            user, caption, where, mention, subtype="file_share", files=listed, attachments=[]
        )

    def top_of(self, room):
        return f"{room}/top{next(self.numbers)}"

    async def write(self, user, text, where=None, mention=True, is_bot=False, language=None, **fields):
        """A bare `room` is one thread, since Mercury answers in threads."""
        if language:
            self.profiles.setdefault(user, {})["locale"] = language
        event = self._event(user, text, where, bool(where and mention), is_bot, **fields)
        await self.redeliver(event)
        if where and mention:
            await self.redeliver(event | {"type": "app_mention"})
        return event

    async def earlier(self, user, text, where, ago=0, **fields):
        """Writes what Mercury can know only from the history."""
        return self._event(user, text, where, False, False, ts=self._ts(ago), **fields)

    async def reply(self, user, text, to, where):
        return await self.write(user, text, where, thread_ts=to["ts"])

    def link(self, message):
        path = f"https://team.slack.com/archives/{message['channel']}/p{message['ts'].replace('.', '')}"
        return (
            f"{path}?thread_ts={message['thread_ts']}&cid={message['channel']}"
            if "thread_ts" in message
            else path
        )

    async def invite(self, user, room):
        joined = {"user": "UBOT", "inviter": f"U{USERS[user]}", "channel": CHANNELS[room]}
        await self.redeliver(joined | {"type": "member_joined_channel"})
        await self.redeliver(joined | {"type": "message", "subtype": "channel_join", "ts": self._ts()})

    async def shortcut(self, user, message):
        (shortcut,) = MANIFEST["features"]["shortcuts"]
        fields = {"type": "message_action", "callback_id": shortcut["callback_id"], "trigger_id": self._ts()}
        place = {
            "team": {"id": "T1"},
            "user": {"id": f"U{USERS[user]}"},
            "channel": {"id": message["channel"]},
        }
        await self._send(
            "interactive", fields | place | {"message": message, "response_url": self._response_url(user)}
        )

    def _event(self, user, text, where, mention, is_bot, /, **fields):
        name = (where or user).partition("/")[0]
        escaped = MENTION.sub(lambda found: f"<@U{USERS[found[1]]}>", html.escape(text or "", quote=False))
        event = {"type": "message", "user": f"U{USERS[user]}", "channel": CHANNELS[name], "ts": self._ts()}
        event |= {
            "channel_type": "im" if name in USERS else "channel",
            "text": f"<@UBOT> {escaped}" if mention else escaped,
        }
        event |= {"bot_id": "B2"} if is_bot else {} if text else {"attachments": [{"is_share": True}]}
        event |= fields
        if where and self.threads.setdefault(where, event["ts"]) != event["ts"]:
            event["thread_ts"] = self.threads[where]
        self.log.append(event)
        return event

    async def forward(self, user, text, comment=""):
        shared = {"is_share": True, "is_msg_unfurl": True, "text": html.escape(text, quote=False)}
        return await self.write(user, comment, attachments=[shared], subtype=None, files=[])

    async def redeliver(self, event):
        await self._send(
            "events_api",
            {
                "type": "event_callback",
                "team_id": "T1",
                "event_id": f"Ev{next(self.numbers)}",
                "event": event,
            },
        )

    async def command(self, user, text, where=None):
        if where in self.threads:  # slash commands do not work in threads
            return await self.write(user, text, where)
        fields = {"command": "/mercury", "text": text[1:], "team_id": "T1", "trigger_id": self._ts()}
        place = {
            "user_id": f"U{USERS[user]}",
            "channel_id": CHANNELS[where or user],
            "response_url": self._response_url(user),
        }
        await self._send("slash_commands", fields | place)

    async def press(self, user, post, label):
        action = {
            "type": "button",
            "action_id": post.buttons[label],
            "value": post.buttons[label],
            "action_ts": self._ts(),
        }
        await self._send(
            "interactive",
            {
                "type": "block_actions",
                "team": {"id": "T1"},
                "user": {"id": f"U{USERS[user]}"},
                "channel": {"id": CHANNELS[post.where.partition("/")[0]]},
                "message": {"ts": post.id, "thread_ts": self.threads.get(post.where, post.id)},
                "response_url": self._response_url(user),
                "actions": [action],
            },
        )

    async def post_signed(self, payload, secret=SIGNING_SECRET, age=0, kind="application/json"):
        body, sent_at = json.dumps(payload), str(int(time.time()) - age)
        signature = hmac.new(secret.encode(), f"v0:{sent_at}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {
            "X-Slack-Request-Timestamp": sent_at,
            "X-Slack-Signature": f"v0={signature}",
            "Content-Type": kind,
        }
        async with aiohttp.request("POST", self.events_url, data=body, headers=headers) as response:
            return response.status, await response.text()

    async def _send(self, kind, payload):
        if self.events_url:
            async with asyncio.timeout(3):
                assert (await self.post_signed(payload))[0] == 200
            return
        envelope = {"type": kind, "envelope_id": str(next(self.numbers)), "payload": payload}
        self.unacknowledged[envelope["envelope_id"]] = envelope, time.monotonic()
        if self.socket is not None and not self.socket.closed:
            try:
                await self.socket.send_json(envelope)
            except ConnectionError:
                self.socket = None

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.socket, sent = None, set()
        while waiting := [key for key in self.unacknowledged if key not in sent]:
            sent.add(waiting[0])
            envelope, _ = self.unacknowledged[waiting[0]]
            self.unacknowledged[waiting[0]] = envelope, time.monotonic()
            await socket.send_json(envelope)
        self.socket = socket
        self.changed()
        async for message in socket:
            _, sent_at = self.unacknowledged.pop(message.json()["envelope_id"], (None, time.monotonic()))
            if time.monotonic() - sent_at > 3:
                self.violations.append("an envelope was acknowledged after 3 s")
            self.changed()
        return socket

    async def _serve(self, request):
        name = request.match_info["method"]
        call = (
            await request.json()
            if request.content_type == "application/json" and request.can_read_body
            else {**request.query, **await request.post()}
        )
        if (
            request.headers.get("Authorization")
            != f"Bearer {APP_TOKEN if name == 'apps.connections.open' else BOT_TOKEN}"
        ):
            return web.json_response({"ok": False, "error": "invalid_auth"})
        if needed := self.missing_scopes.get(name) or self._lacking_scope(name, call):
            return web.json_response({"ok": False, "error": "missing_scope", "needed": needed})
        try:
            result = getattr(self, "_" + name.replace(".", "_"))(call) or {}
            return web.json_response({"ok": True} | result, headers={"x-oauth-scopes": ",".join(self.scopes)})
        except Refused as refused:
            if refused.kind == "slow_down":
                return web.json_response(
                    {"ok": False, "error": "ratelimited"},
                    status=429,
                    headers={"Retry-After": str(refused.seconds)},
                )
            return web.json_response({"ok": False, "error": ERRORS.get(refused.kind, refused.kind)})

    def _lacking_scope(self, method, call):
        scope = "chat:write" if method.startswith("chat.") else SCOPE_OF_METHOD.get(method)
        if method in (
            "conversations.info",
            "conversations.members",
            "conversations.history",
            "conversations.replies",
        ):
            kind = (
                "im"
                if call["channel"].startswith("D")
                else "groups"
                if call["channel"] == CHANNELS["ops"]
                else "channels"
            )
            scope = f"{kind}:{'read' if method.endswith(('info', 'members')) else 'history'}"
        return None if scope in self.scopes else scope

    def _response_url(self, user):
        return f"{self.url}/respond/{user}/{next(self.numbers)}"

    async def _respond(self, request):
        call = await request.json()
        self.require(call["response_type"] == "ephemeral", "a response went to the whole channel")
        content = self._content(call)
        if self.responses[request.path] >= USES_OF_A_RESPONSE_URL:
            return web.Response(status=404, text="used_url")
        if not (content["is_plain"] or self.responses_take_markdown):
            return web.Response(status=500)
        self.responses[request.path] += 1
        self.put(Posted(self._ts(), "response", only_for=request.match_info["user"]), **content)
        return web.Response(text="ok")

    async def _upload(self, request):
        upload, content = self.uploads[request.match_info["file"]], await request.read()
        self.require(len(content) == int(upload["length"]), "a file is not of the length declared")
        upload["content"] = content
        return web.Response(text=f"OK - {len(content)}")

    def _files_getUploadURLExternal(self, call):
        self.uploads[file := f"F{next(self.numbers)}"] = dict(call)
        return {"file_id": file, "upload_url": f"{self.url}/upload/{file}"}

    def _files_completeUploadExternal(self, call):
        (file,), channel = json.loads(call["files"]), call["channel_id"]
        if channel not in CHANNELS.values():
            raise Refused("channel_not_found")
        self.attempt("upload", where := self._where(call | {"channel": channel}))
        upload = self.uploads.pop(file["id"], {})
        self.require("content" in upload, "an upload was completed twice, or before its bytes came")
        self.keep_file(where, upload["filename"], upload["content"])
        echo = {"type": "message", "subtype": "file_share", "user": "UBOT", "files": [file]}
        self._echoing = asyncio.ensure_future(self.redeliver(echo | {"channel": channel, "ts": self._ts()}))
        return {"files": [file]}

    def _conversations_open(self, call):
        return {"channel": {"id": CHANNELS[self._name(call["users"])]}}

    def _auth_test(self, call):
        return {
            "url": "https://team.slack.com/",
            "team_id": "T1",
            "team": "Team",
            "user_id": "UBOT",
            "user": "mercury",
            "bot_id": "B1",
        }

    def _files_info(self, call):
        return {"file": {"id": call["file"], "url_private_download": f"{self.url}/files/{call['file']}"}}

    async def _download(self, request):
        self.require(request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}", "a download had no token")
        return self.serve_file(request)

    def _apps_connections_open(self, call):
        return {"url": self.url.replace("http", "ws") + "/socket"}

    def _users_info(self, call):
        self.calls["users.info"] += 1
        name = self._name(call["user"])
        user = {
            "id": call["user"],
            "team_id": "T1",
            "profile": {"display_name": name.title()},
            "locale": "en-US",
        }
        return {"user": user | self.profiles.get(name, {})}

    def _users_list(self, call):
        return self._paged(
            "members", [self._users_info({"user": f"U{number}"})["user"] for number in USERS.values()], call
        )

    def _conversations_info(self, call):
        name = self._room(call)
        return {
            "channel": {
                "id": call["channel"],
                "name": name,
                "is_private": name == "ops",
                "is_ext_shared": name == "outside",
            }
        }

    def _conversations_list(self, call):
        names = [name for name in self.members if name != "ops" or "private_channel" in call["types"]]
        return self._paged(
            "channels",
            [self._conversations_info({"channel": CHANNELS[name]})["channel"] for name in names],
            call,
        )

    def _conversations_members(self, call):
        self.attempt("members", "conversations.members")
        return self._paged(
            "members", ["UBOT", *(f"U{USERS[name]}" for name in sorted(self.members[self._room(call)]))], call
        )

    def _conversations_history(self, call):
        everything = self._history(call, "conversations.history")
        replies = Counter(each.get("thread_ts") for each in everything)
        top = [each for each in self._within(everything, call) if "thread_ts" not in each]
        counted = [
            each | {"reply_count": replies[each["ts"]], "thread_ts": each["ts"]}
            if replies[each["ts"]]
            else each
            for each in top
        ]
        return self._paged("messages", counted[::-1], call)

    def _conversations_replies(self, call):
        everything = self._history(call, "conversations.replies")
        if self.refuses_threads:
            raise Refused("not_allowed_token_type")
        if not (parent := [each for each in everything if each["ts"] == call["ts"]]):
            raise Refused("thread_not_found")
        page = self._paged(
            "messages",
            [each for each in self._within(everything, call) if each.get("thread_ts") == call["ts"]],
            call,
        )
        return page | {"messages": parent + page["messages"]}

    def _history(self, call, method):
        """The channel's messages and the bot's own, oldest first."""
        self.attempt("history", method)
        if (room := self._room(call)) in self.blocked:
            raise Refused("blocked")
        own = [
            {"ts": post.id, "user": "UBOT", "bot_id": "B1", "text": html.escape(post.text, quote=False)}
            | (
                {"thread_ts": self.threads[post.where]}
                if self.threads.get(post.where, post.id) < post.id
                else {}
            )
            for post in self.posts
            if post.where.partition("/")[0] == room and not post.only_for
        ]
        written = [each for each in self.log if each["channel"] == call["channel"]]
        return sorted(written + own, key=lambda each: each["ts"])

    def _within(self, messages, call):
        oldest, latest = Decimal(call.get("oldest", 0)), Decimal(call.get("latest", "inf"))
        edges = (oldest, latest) if call.get("inclusive") in ("1", "true") else ()
        return [
            each for each in messages if oldest < Decimal(each["ts"]) < latest or Decimal(each["ts"]) in edges
        ]

    def _paged(self, field, items, call):
        self.require(1 <= (limit := int(call.get("limit", 100))) <= 1000, "a page holds 1 to 1,000 items")
        start = int(call.get("cursor", "at0").removeprefix("at"))
        end = start + min(limit, self.largest_page)
        return {
            field: items[start:end],
            "response_metadata": {"next_cursor": f"at{end}" if end < len(items) else ""},
        }

    def _room(self, call):
        for name, channel in CHANNELS.items():
            if channel == call["channel"]:
                return name
        raise Refused("channel_not_found")

    def _assistant_threads_setSuggestedPrompts(self, call):
        self.require(
            len(call["prompts"]) <= 4 and all(p["title"] and p["message"] for p in call["prompts"]),
            "bad prompts",
        )
        self.suggestions.append(call)
        self.changed()

    def _assistant_threads_setStatus(self, call):
        self.busy.append(self._where({"channel": call["channel_id"], "thread_ts": call["thread_ts"]}))
        self.drafts.append((self.busy[-1], call["status"]))
        self.changed()

    def _agents_sessions_setStatus(self, call):
        self.calls[call["status"]] += 1

    def _chat_postMessage(self, call):
        self.require(call["unfurl_links"] is call["unfurl_media"] is False, "previews were left on")
        content = self._content(call)
        self.attempt("send", where := self._where(call), not content["is_plain"])
        return self._posted(self.put(Posted(self._ts(), where), **content))

    def _chat_postEphemeral(self, call):
        if (where := self._where(call)) in self.blocked and where not in USERS:
            raise Refused("blocked")
        self.put(Posted(self._ts(), where, only_for=self._name(call["user"])), **self._content(call))

    def _chat_update(self, call):
        post, content = self.find(call["ts"]), self._content(call)
        if post.is_streaming:
            raise Refused("streaming_state_conflict")
        self.attempt("edit", post.where, not content["is_plain"])
        return self._posted(self.put(post, **content))

    def _chat_delete(self, call):
        self.remove(call["ts"])

    def _chat_startStream(self, call):
        self.require(
            call["thread_ts"] and call["recipient_user_id"] and call["recipient_team_id"],
            "a stream needs a thread and a recipient",
        )
        self.attempt("send", where := self._where(call), True)
        return self._append(Posted(self._ts(), where, is_streaming=True), call)

    def _chat_appendStream(self, call, is_streaming=True):
        if not (post := self.find(call["ts"])).is_streaming:
            raise Refused("message_not_in_streaming_state")
        self.attempt("edit", post.where)
        post.is_streaming = is_streaming
        return self._append(post, call)

    def _chat_stopStream(self, call):
        return self._chat_appendStream(call, is_streaming=False)

    def _append(self, post, call):
        self.streamed.append(call.get("markdown_text", ""))
        markup = post.markup + self.streamed[-1]
        self.require(len(markup.encode()) <= 11_000, "a stream overflowed")
        return self._posted(self.put(post, **self._read(markup)))

    def _read(self, markup):
        self.require(not PING.search(USER_PING.sub("", markup)), "a room or a group was pinged")
        pings = self.pinged(USER_PING.findall(markup))
        return {"markup": markup, "text": shown(markup), "pings": pings, "links": links_in(markup)}

    def _content(self, call):
        blocks = call["blocks"]
        markup = "".join(block["text"] for block in blocks if block["type"] == "markdown")
        sections = [block["text"]["text"] for block in blocks if block["type"] == "section"]
        buttons = {
            b["text"]["text"]: b["value"]
            for block in blocks
            if block["type"] == "actions"
            for b in block["elements"]
        }
        self.require(
            len(markup.encode()) <= 12_000 and len(call["text"]) <= 4000 and len(blocks) <= 50, "too long"
        )
        self.require(
            all(len(text) <= 3000 for text in sections) and all(len(label) <= 75 for label in buttons),
            "too long",
        )
        self.require(not PING.search(call["text"]), "someone was pinged")
        text = shown(markup) + html.unescape("".join(sections)).replace("\u200b", "")
        return self._read(markup) | {"text": text, "buttons": buttons, "is_plain": not markup}

    def _where(self, call):
        for where, thread in self.threads.items():
            if thread == call.get("thread_ts"):
                return where
        channel = call["channel"].replace("U", "D")
        return next(name for name, each in CHANNELS.items() if each == channel)

    def _posted(self, post):
        channel = CHANNELS[post.where.partition("/")[0]]
        echo = {
            "type": "message",
            "subtype": "message_changed",
            "channel": channel,
            "ts": self._ts(),
            "message": {"text": post.text},
        }
        if self.socket is not None:
            self._echoing = asyncio.ensure_future(self.redeliver(echo))
        return {"channel": channel, "ts": post.id}

    def _name(self, user_id):
        for name, number in USERS.items():
            if f"U{number}" == user_id:
                return name
        raise Refused("user_not_found")

    def _ts(self, ago=0):
        return f"{int(self.now(ago))}.{next(self.numbers):06}"
