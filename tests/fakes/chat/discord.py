"""Discord's REST API and gateway. Like the real one, a new session is told nothing of what came before."""

import asyncio
import json
import re
import time

from aiohttp import web

from tests.fakes.chat.base import (
    MENTION,
    UNGATHERED,
    USERS,
    FakePlatform,
    Posted,
    Refused,
    links_in,
    shown,
)

TOKEN, BOT_ID = "discord-secret", 1000
BOT = {"id": str(BOT_ID), "username": "Mercury", "discriminator": "0", "avatar": None, "bot": True}
GUILDS = {"room": 50, "outside": 60}
VIEW_CHANNEL, SEND_MESSAGES, READ_MESSAGE_HISTORY = 1 << 10, 1 << 11, 1 << 16
USUAL_PERMISSIONS = VIEW_CHANNEL | SEND_MESSAGES | READ_MESSAGE_HISTORY
# Discord makes a role for each bot, with the bot's name.
ROLES = {"bot": "70", "staff": "71", "ops": "72"}
CHANNELS = {name: 9000 + number for name, number in USERS.items()} | {
    "room": 500,
    "room/5": 505,
    "room/9": 509,
    "ops": 700,
    "outside": 600,
}
ERRORS = {
    "down": (503, 0),
    "blocked": (403, 50007),
    "gone": (404, 10008),
    "markup": (400, 50035),
    "unknown": (404, 10007),
    "hidden": (403, 50001),
    "expired": (404, 10015),
}
SUPPRESS_EMBEDS, EPHEMERAL, MESSAGE_CONTENT, PRIVILEGED = 4, 64, 1 << 15, 1 << 1 | 1 << 8 | 1 << 15


def respond(body, status=200, headers=None):
    """The library reads JSON only if the type has no charset."""
    return web.Response(
        body=json.dumps(body).encode(),
        status=status,
        headers={"Content-Type": "application/json"} | (headers or {}),
    )


class FakeDiscord(FakePlatform):
    name = "discord"
    largest_file = 10 * 2**20

    def __init__(self):
        super().__init__()
        self.socket, self.intents = None, 0
        self.application = {"flags": 0, "interactions_endpoint_url": None}
        self.written, self.session = [], []
        self.lacks = {}
        """By channel: a permission that the bot does not have there."""
        self.hidden_history = set()
        """The channels in which the role @everyone lacks Read Message History."""
        self.nonces, self.interactions, self.commands = {}, {}, []

    @property
    def environ(self):
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "DISCORD_API_URL": f"{self.url}/api",
            "DISCORD_GATEWAY_URL": self.url.replace("http", "ws") + "/gateway",
            "DISCORD_ALLOWED_USERS": str(USERS["ann"]),
            "DISCORD_ALLOWED_GUILDS": str(GUILDS["room"]),
            **UNGATHERED,
        }

    def account(self, user):
        return f"discord:{USERS[user]}"

    def app(self):
        app = web.Application(client_max_size=2 * self.largest_file)
        app.router.add_get("/gateway", self._gateway)
        app.router.add_route("*", "/api/{path:.*}", self._serve)
        app.router.add_get("/attachments/{file}", self._download)
        return app

    async def share(self, user, files, caption="", where=None, mention=True):
        attachments = []
        for name, content in files.items():
            file_id, media_type, size = self.host_file(name, content)
            url = f"{self.url}/attachments/{file_id}?hm=signed"
            described = {"filename": name, "content_type": media_type, "size": size}
            attachments.append({"id": self._id(), "url": url, "proxy_url": url, **described})
        return await self.write(user, caption, where, mention, attachments=attachments, sticker_items=[])

    async def _download(self, request):
        self.require("Authorization" not in request.headers, "the token went to the file server")
        return self.serve_file(request)

    async def write(self, user, text, where=None, mention=True, is_bot=False, language=None, **fields):
        message = self._written(user, text, where, bool(where and mention), is_bot, **fields)
        await self.redeliver(message)
        return message

    async def earlier(self, user, text, where, ago=0, **fields):
        """Writes what Mercury can know only from the history."""
        return self._written(user, text, where, False, False, id=self._id(ago), **fields)

    async def reply(self, user, text, to, where, mention=True):
        reference = {"channel_id": to["channel_id"], "message_id": to["id"]}
        return await self.write(
            user, text, where, mention, type=19, message_reference=reference, referenced_message=to
        )

    def link(self, message):
        return f"https://discord.com/channels/{message['guild_id']}/{message['channel_id']}/{message['id']}"

    async def invite(self, user, room):
        guild = self._guild(room)
        await self._dispatch("GUILD_DELETE", {"id": guild["id"]})
        await self._dispatch(
            "GUILD_CREATE", {key: value for key, value in guild.items() if key != "unavailable"}
        )

    def _written(self, user, text, where, is_mention, is_bot, /, **fields):
        mentioned = [self._user(name) for name in MENTION.findall(text or "")]
        content = MENTION.sub(lambda found: f"<@{USERS[found[1]]}>", text or "")
        content = f"<@{BOT_ID}> {content}" if is_mention else content
        message = self._message(self._id(), where or user, self._user(user) | {"bot": is_bot}, content)
        message |= {
            "mentions": [BOT] * is_mention + mentioned,
            "sticker_items": [] if text else [{"id": "1", "name": "s", "format_type": 1}],
            **fields,
        }
        self.written.append(message)
        return message

    async def mention_role(self, user, role, text, where):
        content = f"<@&{ROLES[role]}> {text}"
        return await self.write(user, content, where, mention=False, mention_roles=[ROLES[role]])

    async def forward(self, user, text):
        snapshot = {"type": 0, "content": text, "embeds": [], "attachments": [], "edited_timestamp": None}
        return await self.write(
            user,
            "",
            sticker_items=[],
            message_reference={"type": 1, "channel_id": str(CHANNELS["room"]), "message_id": "1"},
            message_snapshots=[{"message": snapshot | {"timestamp": "2026-01-01T00:00:00+00:00"}}],
        )

    async def redeliver(self, message):
        await self._dispatch("MESSAGE_CREATE", self._readable(message))

    def _readable(self, message):
        """Without the Message Content intent, only direct messages and mentions of the bot have content."""
        is_whole = (
            "guild_id" not in message
            or BOT in (message["author"], *message["mentions"])
            or self.intents & MESSAGE_CONTENT
        )
        if replied := message.get("referenced_message"):
            message = message | {"referenced_message": self._readable(replied)}
        return message if is_whole else message | {"content": "", "attachments": [], "embeds": []}

    def _history(self, channel, query):
        self.require(1 <= (limit := int(query.get("limit", 50))) <= 100, "a page holds 1 to 100 messages")
        self.require(not {"before", "after"} <= query.keys(), "before and after exclude each other")
        self.attempt("history", f"history/{channel}")
        if (lacking := self.lacks.get(where := self._where(channel))) == "VIEW_CHANNEL":
            raise Refused("hidden")
        messages = [m for m in self.written if m["channel_id"] == channel] + [
            self._own(post) for post in self.seen(where)
        ]
        messages.sort(key=lambda each: int(each["id"]))
        if "after" in query:
            page = [m for m in messages if int(m["id"]) > int(query["after"])][:limit]
        else:
            page = [m for m in messages if int(m["id"]) < int(query.get("before", 2**64))][-limit:]
        return [] if lacking == "READ_MESSAGE_HISTORY" else [*map(self._readable, page)][::-1]

    def _guild(self, name):
        channels = [
            self._channel(where)
            for where in CHANNELS
            if self._guild_of(where).get("guild_id") == str(GUILDS[name])
        ]
        return {
            "id": str(GUILDS[name]),
            "name": name,
            "unavailable": False,
            "preferred_locale": "en-US",
            "channels": [each for each in channels if each["type"] == 0],
            "threads": [each for each in channels if each["type"] != 0],
            "members": [{"user": BOT, "roles": [ROLES["bot"]], "flags": 0}],
            "roles": [
                {"id": str(GUILDS[name]), "name": "@everyone", "permissions": str(USUAL_PERMISSIONS)},
                {"id": ROLES["bot"], "name": "Mercury", "tags": {"bot_id": str(BOT_ID)}},
                {"id": ROLES["staff"], "name": "Staff"},
                {"id": ROLES["ops"], "name": "Ops"},
            ],
        }

    def _overwrites(self, where):
        def overwrite(role, allow=0, deny=0):
            return {"id": str(role), "type": 0, "allow": str(allow), "deny": str(deny)}

        denied = VIEW_CHANNEL * (where == "ops") | READ_MESSAGE_HISTORY * (where in self.hidden_history)
        lacking = {"VIEW_CHANNEL": VIEW_CHANNEL, "READ_MESSAGE_HISTORY": READ_MESSAGE_HISTORY}.get(
            self.lacks.get(where), 0
        )
        return [
            overwrite(self._guild_of(where)["guild_id"], deny=denied),
            overwrite(ROLES["ops"], allow=VIEW_CHANNEL),
            overwrite(ROLES["bot"], allow=USUAL_PERMISSIONS & ~lacking, deny=lacking),
        ]

    def _member(self, guild, name):
        room = next(room for room, number in GUILDS.items() if number == int(guild))
        if name not in self.members[room]:
            raise Refused("unknown")
        return {"user": self._user(name), "roles": [ROLES["ops"]] * (name in self.members["ops"]), "flags": 0}

    async def command(self, user, text, where=None, **fields):
        name, _, argument = text[1:].partition(" ")
        options = [{"name": "text", "type": 3, "value": argument}] if argument else []
        await self._interact(
            user, where or user, 2, {"id": "1", "name": name, "type": 1, "options": options}, **fields
        )

    async def press(self, user, post, label):
        await self._interact(
            user,
            post.where,
            3,
            {"custom_id": post.buttons[label], "component_type": 2},
            message=self._own(post),
        )

    async def _interact(self, user, where, kind, data, **more):
        token = f"token{next(self.numbers)}"
        self.interactions[token] = {"user": user, "where": where, "at": time.monotonic(), "kind": kind}
        guild = self._guild_of(where)
        member = {"user": self._user(user), "roles": [], "joined_at": None, "flags": 0, "permissions": "0"}
        await self._dispatch(
            "INTERACTION_CREATE",
            {
                "id": self._id(),
                "application_id": str(BOT_ID),
                "type": kind,
                "token": token,
                "version": 1,
                "data": data,
            }
            | {
                "locale": "en-US",
                "channel": self._channel(where),
                "attachment_size_limit": 1,
                **guild,
                **more,
            }
            | ({"member": member} if guild else {"user": self._user(user)}),
        )

    async def _dispatch(self, kind, data):
        self.session.append(frame := {"op": 0, "t": kind, "s": len(self.session) + 1, "d": data})
        if self.socket is not None and not self.socket.closed:
            try:
                await self.socket.send_json(frame)
            except ConnectionError:
                self.socket = None

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 3_600_000}})
        async for received in socket:
            frame = received.json()
            if frame["op"] == 1:
                await socket.send_json({"op": 11})
            elif frame["op"] == 2:
                self.calls["identify"] += 1
                self.socket, self.session, self.intents = socket, [], frame["d"]["intents"]
                guilds = [{"id": str(guild), "unavailable": True} for guild in GUILDS.values()]
                ready = {
                    "user": BOT,
                    "guilds": guilds,
                    "session_id": "s",
                    "application": {"id": str(BOT_ID), "flags": 0},
                }
                await self._dispatch(
                    "READY", ready | {"resume_gateway_url": self.environ["DISCORD_GATEWAY_URL"]}
                )
                for name in GUILDS:
                    await self._dispatch("GUILD_CREATE", self._guild(name))
            elif frame["op"] == 6:
                for missed in self.session[frame["d"]["seq"] :]:
                    await socket.send_json(missed)
                self.socket = socket
                await self._dispatch("RESUMED", {})
        return socket

    async def _serve(self, request):
        path = request.match_info["path"].split("/")
        if (
            path[0] not in ("interactions", "webhooks")
            and request.headers.get("Authorization") != f"Bot {TOKEN}"
        ):
            return respond({"message": "401: Unauthorized", "code": 0}, 401)
        if request.content_type == "multipart/form-data":
            form = await request.post()
            body, file = json.loads(form["payload_json"]), form["files[0]"]
            self.require(
                [(each["id"], each["filename"]) for each in body["attachments"]] == [(0, file.filename)],
                "the attachments do not match the files",
            )
            with file.file:
                body["file"] = file.filename, await asyncio.to_thread(file.file.read)
        else:
            body = await request.json() if request.can_read_body else dict(request.query)
        try:
            result = self._route(request.method, path, body)
        except Refused as refused:
            if refused.kind == "slow_down":
                return respond({"retry_after": refused.seconds, "global": False}, 429, {"Via": "1.1 google"})
            status, code = ERRORS[refused.kind]
            return respond({"message": refused.kind, "code": code}, status)
        return web.Response(status=204) if result is None else respond(result)

    def _route(self, method, path, body):
        match method, *path:
            case "GET", "users", "@me":
                return BOT
            case "GET", "oauth2", "applications", "@me":
                texts = dict.fromkeys(("name", "description", "verify_key"), "Mercury")
                return {
                    "id": str(BOT_ID),
                    "icon": None,
                    "bot_public": False,
                    "bot_require_code_grant": False,
                    "owner": BOT,
                    **texts,
                    **self.application,
                }
            case "GET", "users", "@me", "guilds":
                return [{"id": str(guild), "name": name} for name, guild in GUILDS.items()]
            case "PUT", "applications", _, "commands":
                self.calls["sync"] += 1
                self.commands = body
                self.require(
                    all(
                        len(text) <= 100
                        for c in body
                        for text in (c["description"], *c.get("description_localizations", {}).values())
                    ),
                    "a description is too long",
                )
                return [command | {"id": "1", "application_id": str(BOT_ID)} for command in body]
            case "POST", "users", "@me", "channels":
                return self._channel(self._where(9000 + int(body["recipient_id"])))
            case "GET", "guilds", guild, "members", "search":
                return [
                    self._member(guild, name)
                    for name in self.members["room"]
                    if name.startswith(body["query"].lower())
                ]
            case "GET", "guilds", guild, "members", user:
                self.attempt("members", "members")
                return self._member(
                    guild, next((name for name, number in USERS.items() if number == int(user)), None)
                )
            case "GET", "channels", channel:
                return self._channel(self._where(channel))
            case "GET", "channels", channel, "messages":
                return self._history(channel, body)
            case "POST", "channels", channel, "typing":
                self.busy.append(self._where(channel))
                return self.changed()
            case "POST", "channels", channel, "messages" if "file" in body:
                self.require(body["enforce_nonce"] and len(body["nonce"]) <= 25, "no nonce")
                self.attempt("upload", where := self._where(channel))
                if body["nonce"] not in self.nonces:
                    self.keep_file(where, *body["file"])
                return self._own(self.nonces.setdefault(body["nonce"], Posted(self._id(), where)))
            case "POST", "channels", channel, "messages":
                self.require(
                    body["flags"] & SUPPRESS_EMBEDS and body["enforce_nonce"] and len(body["nonce"]) <= 25,
                    "previews or no nonce",
                )
                self.attempt("send", where := self._where(channel), "**" in body["content"])
                if body["nonce"] not in self.nonces:
                    self.nonces[body["nonce"]] = self.put(Posted(self._id(), where), **self._content(body))
                return self._own(self.nonces[body["nonce"]])
            case "PATCH", "channels", _, "messages", message:
                self.require("flags" not in body, "an edit turned previews on")
                self.attempt("edit", (post := self.find(message)).where, "**" in body["content"])
                return self._own(self.put(post, **self._content(body)))
            case "DELETE", "channels", _, "messages", message:
                return self.remove(message)
            case "POST", "interactions", interaction_id, token, "callback":
                interaction = self.interactions[token]
                self.require(
                    "flags" not in interaction and time.monotonic() - interaction["at"] < 3,
                    "acknowledged twice, or late",
                )
                interaction |= {"flags": body.get("data", {}).get("flags", 0), "thinking": body["type"] == 5}
                return {"interaction": {"id": interaction_id, "type": interaction["kind"]}}
            case "POST", "webhooks", _, token:
                interaction = self.interactions[token]
                self.require("flags" in interaction, "a follow-up came before the acknowledgement")
                if "file" in body:
                    self.attempt("upload", interaction["where"])
                # The first follow-up replaces "thinking…", and is as private as that was.
                flags = interaction["flags"] if interaction.pop("thinking", False) else body.get("flags", 0)
                post = Posted(
                    self._id(),
                    interaction["where"],
                    only_for=interaction["user"] if flags & EPHEMERAL else None,
                )
                if "file" in body:
                    self.keep_file(post.where, *body["file"], post.only_for)
                    return self._own(post)
                return self._own(self.put(post, **self._content(body)))
            case "DELETE", "webhooks", _, token, "messages", "@original":
                self.interactions[token].pop("thinking", None)
                return self.changed()
        return self.require(False, f"no such route: {method} {path}")

    def _content(self, body):
        self.require(0 < len(body["content"].strip()) <= 2000, "too long, or empty")
        self.require(
            body["allowed_mentions"]["parse"] == [] and not body["allowed_mentions"].get("replied_user"),
            "it may ping",
        )
        allowed = {str(user) for user in body["allowed_mentions"].get("users", ())}
        pings = self.pinged(allowed.intersection(re.findall(r"<@(\d+)>", body["content"])))
        buttons = {
            b["label"]: b["custom_id"] for row in body.get("components") or [] for b in row["components"]
        }
        self.require(
            all(len(label) <= 80 and len(payload) <= 100 for label, payload in buttons.items()),
            "a button is too long",
        )
        return {
            "markup": body["content"],
            "text": shown(body["content"]),
            "pings": pings,
            "links": links_in(body["content"]),
            "buttons": buttons,
            "is_plain": "**" not in body["content"],
        }

    def _own(self, post):
        buttons = [
            {"type": 2, "style": 2, "label": label, "custom_id": payload}
            for label, payload in post.buttons.items()
        ]
        return self._message(post.id, post.where, BOT, post.markup) | {
            "components": [{"type": 1, "components": buttons}] * bool(buttons)
        }

    def _message(self, message_id, where, author, content):
        empty = {
            "attachments": [],
            "embeds": [],
            "mentions": [],
            "mention_roles": [],
            "edited_timestamp": None,
            "type": 0,
        }
        return {
            "id": message_id,
            "channel_id": str(CHANNELS[where]),
            "author": author,
            "content": content,
            **empty,
            **self._guild_of(where),
        }

    def _channel(self, where):
        channel = {"id": str(CHANNELS[where]), "name": where, "position": 0, **self._guild_of(where)}
        channel["last_message_id"] = next(
            (m["id"] for m in self.written[::-1] if m["channel_id"] == channel["id"]), None
        )
        if where in USERS:
            return channel | {"type": 1, "recipients": [self._user(where)]}
        archive = {
            "archived": False,
            "auto_archive_duration": 60,
            "archive_timestamp": "2026-01-01T00:00:00+00:00",
        }
        thread = {
            "type": 11,
            "parent_id": "500",
            "owner_id": "11",
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": archive,
        }
        return channel | (
            thread if "/" in where else {"type": 0, "permission_overwrites": self._overwrites(where)}
        )

    def _guild_of(self, where):
        return (
            {} if where in USERS else {"guild_id": str(GUILDS["outside" if where == "outside" else "room"])}
        )

    def _where(self, channel):
        return next(where for where, number in CHANNELS.items() if number == int(channel))

    def _user(self, name):
        return {"id": str(USERS[name]), "username": name.title(), "discriminator": "0", "avatar": None}

    def _id(self, ago=0):
        return str((int(self.now(ago) * 1000) - 1_420_070_400_000 << 22) + next(self.numbers))
