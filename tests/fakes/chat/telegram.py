"""The Bot API. aiogram's models check every call that it takes and all that it sends."""

import asyncio
import html
import json
import re
from contextlib import suppress
from functools import cache
from xml.etree import ElementTree

import aiohttp
from aiohttp import web

from mercury_bot.util import garbage_collection
from tests.fakes.chat.base import MENTION, TEAM, UNGATHERED, USERS, FakePlatform, Posted, Refused

TOKEN = "1000:telegram-secret"
BOT = {"id": 1000, "is_bot": True, "first_name": "Mercury", "username": "mercury_bot"}
CHATS = USERS | {
    "room": -500,
    "outside": -600,
    "group": -700,
    "supergroup": -1000000000700,
    "ops": -1001234567800,
}
USER_PING = re.compile(r'<a href="tg://user\?id=(\d+)">(.*?)</a>')
ERRORS = {
    "slow_down": (429, "Too Many Requests"),
    "down": (502, "Bad Gateway"),
    "blocked": (403, "Forbidden: bot was blocked by the user"),
    "gone": (400, "Bad Request: message to edit not found"),
    "markup": (400, "Bad Request: can't parse entities"),
    "same": (400, "Bad Request: message is not modified"),
    "upgraded": (400, "Bad Request: group chat was upgraded to a supergroup chat"),
}


@cache
def aiogram():
    with garbage_collection.paused():
        import aiogram  # takes seconds, so only when needed

    return aiogram


def parsed(markup):
    """The text of Telegram HTML. Raises unless Telegram would take it and it pings nobody."""
    root = ElementTree.fromstring("<m>" + re.sub("[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", markup) + "</m>")
    entities = list(root.iter())[1:]
    assert len(entities) <= 100
    for entity in entities:
        assert entity.tag in ("b", "i", "s", "a", "code", "pre", "blockquote")
        assert entity.tag != "a" or re.match("https?://", entity.get("href"), re.IGNORECASE)
        assert entity.tag != "code" or len(entity) == 0
    prose = html.unescape(re.sub("<[^>]*>", "", re.sub("(?s)<(code|a)[ >].*?</\\1>", "_", markup)))
    assert not re.search(r"(?<!\w)@[A-Za-z]", prose), "a mention"
    return html.unescape(re.sub("<[^>]*>", "", markup))


class FakeTelegram(FakePlatform):
    name = "telegram"
    largest_file = 50_000_000

    def __init__(self):
        super().__init__()
        aiogram()
        self.updates, self.presses, self.menus = [], {}, {}
        self.webhook = None
        self.mute_polls = 0
        self.is_admin = True
        """In groups. Otherwise privacy mode passes it only commands and replies to its own messages."""
        self.is_upgraded = False
        """Whether `group` has become `supergroup`."""
        self.serves_files = True
        """A self-hosted server does not."""
        self.local_folder = None
        """Where a self-hosted server that runs with --local keeps its files."""
        self.chat_of_message = {}

    @property
    def environ(self):
        return {
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "TELEGRAM_API_URL": self.url,
            "TELEGRAM_ALLOWED_USERS": ",".join(str(USERS[name]) for name in TEAM),
            "TELEGRAM_ALLOWED_CHATS": f"{CHATS['room']},{CHATS['ops']}",
            **UNGATHERED,
        }

    def account(self, user):
        return f"telegram:{USERS[user]}"

    def app(self):
        app = web.Application(client_max_size=2 * self.largest_file)
        app.router.add_post("/bot{token}/{method}", self._serve)
        app.router.add_get(f"/file/bot{TOKEN}/{{folder:.*}}/{{file}}", self._download)
        return app

    async def share(self, user, files, caption="", where=None, mention=True, **fields):
        """Several files are an album: a message each, and the caption on the last."""
        album = {"media_group_id": str(next(self.numbers))} if len(files) > 1 else {}
        caption = f"@mercury_bot {caption}" if where and mention else caption
        for number, (name, content) in enumerate(files.items(), 1):
            file_id, media_type, size = self.host_file(name, content)
            file = {"file_id": file_id, "file_unique_id": file_id, "file_size": size}
            if name.endswith(".jpg"):
                thumbnail = {"file_id": "small", "file_unique_id": "small", "width": 9, "height": 9}
                kind = {"photo": [thumbnail, file | {"width": 800, "height": 600}]}
            elif name.endswith(".ogg"):
                kind = {"voice": file | {"duration": 3, "mime_type": "audio/ogg"}}
            else:
                kind = {"document": file | {"file_name": name, "mime_type": media_type}}
            words = {"caption": caption} if caption and number == len(files) else {}
            update = await self.write(user, "", where, **kind, **album, **words, **fields)
        return update

    async def write(self, user, text, where=None, mention=True, is_bot=False, language="en", **fields):
        is_mention = where and mention and text and not text.startswith("/")
        content = {"text": f"@mercury_bot {text}" if is_mention else text} if text else {}
        while found := MENTION.search(content.get("text", "")):
            name, before = found[1].title(), content["text"][: found.start()]
            entity = {
                "type": "text_mention",
                "offset": len(before.encode("utf-16-le")) // 2,
                "length": len(name),
            }
            entities = [*content.get("entities", ()), entity | {"user": self._user(found[1])}]
            content = {"text": before + name + content["text"][found.end() :], "entities": entities}
        if not text and not fields:
            content = {"location": {"latitude": 1.0, "longitude": 2.0}}
        sender = self._user(user) | {"is_bot": is_bot, "language_code": language}
        return await self.deliver(
            {
                "message": self._message(next(self.numbers), where or user)
                | {"from": sender}
                | content
                | fields
            }
        )

    async def earlier(self, user, text, where, ago=0, **fields):
        """Telegram serves no history, so this is delivered as it is written."""
        return await self.write(user, text, where, mention=False, date=int(self.now(ago)), **fields)

    async def reply(self, user, text, to, where, mention=True, **fields):
        return await self.write(user, text, where, mention, reply_to_message=to["message"], **fields)

    def link(self, update):
        message = update["message"]
        return f"https://t.me/c/{-message['chat']['id'] - 10**12}/{message['message_id']}"

    async def invite(self, user, room):
        was, now = ({"status": status, "user": BOT} for status in ("left", "member"))
        change = {"chat": self._message(0, room)["chat"], "from": self._user(user), "date": int(self.now())}
        await self.deliver({"my_chat_member": change | {"old_chat_member": was, "new_chat_member": now}})

    async def forward(self, user, text, where=None):
        origin = {"type": "hidden_user", "date": 1_700_000_000, "sender_user_name": "Someone"}
        return await self.write(user, text, where, mention=False, forward_origin=origin)

    async def write_rich(self, user, blocks, where=None, **fields):
        return await self.write(user, "", where, rich_message={"blocks": blocks}, **fields)

    async def upgrade(self, announced_in=("supergroup", "group")):
        self.is_upgraded = True
        anonymous = {"sender_chat": {"id": CHATS["supergroup"], "type": "supergroup"}}
        announcements = {
            "group": {"migrate_to_chat_id": CHATS["supergroup"]},
            "supergroup": {"migrate_from_chat_id": CHATS["group"], "is_bot": True, **anonymous},
        }
        for where in announced_in:
            await self.write("ann", "", where, **announcements[where])

    async def command(self, user, text, where=None):
        await self.write(user, text, where)

    async def press(self, user, post, label):
        self.presses[query := str(next(self.numbers))] = user
        message = self._message(post.id, post.where)
        await self.deliver(
            {
                "callback_query": {
                    "id": query,
                    "from": self._user(user),
                    "chat_instance": "1",
                    "message": message,
                    "data": post.buttons[label],
                }
            }
        )

    async def deliver(self, update):
        update = {"update_id": next(self.numbers), **update}
        aiogram().types.Update.model_validate(update)
        if "message" not in update or self._passes_privacy_mode(update["message"]):
            await self.redeliver(update)
        return update

    def _passes_privacy_mode(self, message):
        is_service = not message.keys() & {"text", "rich_message", "photo", "voice", "document", "location"}
        is_command = message.get("text", "").startswith("/")
        is_reply = message.get("reply_to_message", {}).get("from") == BOT
        return self.is_admin or message["chat"]["type"] == "private" or is_service or is_command or is_reply

    async def redeliver(self, update):
        if self.webhook:
            headers = {"X-Telegram-Bot-Api-Secret-Token": self.webhook["secret_token"]}
            async with aiohttp.request("POST", self.webhook["url"], json=update, headers=headers) as response:
                assert response.status == 200
        else:
            self.updates.append(update | {"update_id": next(self.numbers)})
            self.changed()

    async def _serve(self, request):
        if request.match_info["token"] != TOKEN:
            return web.json_response(
                {"ok": False, "error_code": 401, "description": "Unauthorized"}, status=401
            )
        name, call = request.match_info["method"], dict(await request.post())
        name = {"getupdates": "getUpdates", "getfile": "getFile", "getchat": "getChat"}.get(
            name, name
        )  # the API takes names in any case
        field = "photo" if "photo" in call else "document"
        if isinstance(document := call.get(field), web.FileField):
            with document.file:
                content = await asyncio.to_thread(document.file.read)
            call[field] = aiogram().types.BufferedInputFile(content, document.filename)
        for key in call.keys() - {"text", "callback_query_id", field}:
            with suppress(ValueError):
                call[key] = json.loads(call[key])
        try:
            method = getattr(aiogram().methods, name[0].upper() + name[1:]).model_validate(call)
            assert not method.model_extra
            if self.is_upgraded and call.get("chat_id") == CHATS["group"]:
                raise Refused("upgraded")
            for named in (call, call.get("reply_parameters", {})):
                if "message_id" in named:
                    chat = self.chat_of_message.get(named["message_id"], call["chat_id"])
                    assert chat == call["chat_id"], "a message id of another chat"
            result = await getattr(self, f"_{name}")(call)
        except (ValueError, AssertionError, ElementTree.ParseError) as error:
            self.require(False, f"{name}: {error!r}")
        except Refused as refused:
            status, description = ERRORS[refused.kind]
            more = {"parameters": {"retry_after": refused.seconds}} if refused.seconds else {}
            if refused.kind == "upgraded":
                more = {"parameters": {"migrate_to_chat_id": CHATS["supergroup"]}}
            return web.json_response(
                {"ok": False, "error_code": status, "description": description, **more}, status=status
            )
        return web.json_response({"ok": True, "result": True if result is None else result})

    async def _getMe(self, call):
        return BOT

    async def _getChat(self, call):
        return self._message(0, self._where(call))["chat"]

    async def _getChatMember(self, call):
        self.attempt("members", "members")
        (name,) = (name for name, number in USERS.items() if number == call["user_id"])
        is_in = name in self.members.get(self._where(call), TEAM)
        return {"status": "member" if is_in else "left", "user": self._user(name)}

    async def _getFile(self, call):
        file_id = call["file_id"]
        path = f"files/{file_id}"
        if self.local_folder:
            path = str(await asyncio.to_thread(self._save_locally, file_id))
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": path}

    def _save_locally(self, file_id):
        path = self.local_folder / TOKEN / "documents" / file_id
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.shared[file_id])
        return path

    async def _download(self, request):
        if not self.serves_files:
            raise web.HTTPNotFound
        return self.serve_file(request)

    async def _deleteWebhook(self, call):
        assert not call.get("drop_pending_updates")
        self.webhook = None

    async def _setWebhook(self, call):
        self.webhook = call

    async def _getWebhookInfo(self, call):
        info = {"url": "", "has_custom_certificate": False, "pending_update_count": len(self.updates)}
        info |= {key: value for key, value in (self.webhook or {}).items() if key != "secret_token"}
        aiogram().types.WebhookInfo.model_validate(info)
        return info

    async def _setMyCommands(self, call):
        assert all(
            re.fullmatch("[a-z0-9_]{1,32}", each["command"]) and len(each["description"]) <= 256
            for each in call["commands"]
        )
        self.menus[call.get("language_code")] = {
            each["command"]: each["description"] for each in call["commands"]
        }

    async def _getUpdates(self, call):
        assert "message" in call["allowed_updates"]
        self.calls["poll"] += 1
        self.updates = [update for update in self.updates if update["update_id"] >= call.get("offset", 0)]
        self.changed()
        if self.mute_polls:
            self.mute_polls -= 1
            await asyncio.Future()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.until(lambda: self.updates), call["timeout"])
        return self.updates[:100]

    async def _sendMessage(self, call):
        self.attempt("send", where := self._where(call), "parse_mode" in call)
        return self._reply(self.put(Posted(str(next(self.numbers)), where), **self._content(call)))

    async def _sendDocument(self, call):
        document = call["document"]
        assert not isinstance(document, str)
        self.attempt("upload", where := self._where(call))
        self.keep_file(where, document.filename, document.data)
        sent = {"from": BOT, "document": {"file_id": "f", "file_unique_id": "f"}}
        return self._message(next(self.numbers), where) | sent

    async def _sendPhoto(self, call):
        self.require(call["photo"].data.startswith((b"\x89PNG", b"\xff\xd8")), "a photo is not an image")
        return await self._sendDocument(call | {"document": call["photo"]})

    async def _editMessageText(self, call):
        post, content = self.find(call["message_id"]), self._content(call)
        self.attempt("edit", post.where, "parse_mode" in call)
        if (post.markup, post.buttons) == (content["markup"], content["buttons"]):
            raise Refused("same")
        return self._reply(self.put(post, **content))

    async def _deleteMessage(self, call):
        self.remove(call["message_id"])

    async def _sendMessageDraft(self, call):
        assert call["chat_id"] > 0
        assert call["draft_id"] != 0
        self.drafts.append(
            (self._where(call), parsed(USER_PING.sub(r"<code>\2</code>", call.get("text", ""))))
        )
        self.changed()

    async def _sendChatAction(self, call):
        self.busy.append(self._where(call))
        self.changed()

    async def _answerCallbackQuery(self, call):
        user = self.presses.pop(call["callback_query_id"], None)
        if user and (text := call.get("text")):
            assert len(text) <= 200
            self.put(Posted("alert", "alert"), text=text, only_for=user)

    def _content(self, call):
        pings = self.pinged([user for user, _ in USER_PING.findall(call["text"])])
        text = (
            parsed(USER_PING.sub(r"<code>\2</code>", call["text"])) if "parse_mode" in call else call["text"]
        )
        assert 0 < len(text.strip().encode("utf-16-le")) // 2 <= 4096
        assert call["link_preview_options"] == {"is_disabled": True}
        buttons = {
            b["text"]: b["callback_data"]
            for row in call.get("reply_markup", {}).get("inline_keyboard", [])
            for b in row
        }
        assert all(len(payload.encode()) <= 64 for payload in buttons.values())
        return {
            "markup": call["text"],
            "text": text.replace("\u200b", ""),
            "buttons": buttons,
            "pings": pings,
            "links": tuple(map(html.unescape, re.findall('<a href="(http[^"]*)"', call["text"]))),
            "is_plain": "parse_mode" not in call,
        }

    def _where(self, call):
        name = next(name for name, chat in CHATS.items() if chat == call["chat_id"])
        return f"{name}/{call['message_thread_id']}" if "message_thread_id" in call else name

    def _user(self, name):
        return {"id": USERS[name], "is_bot": False, "first_name": name.title()}

    def _message(self, message_id, where):
        name, _, topic = where.partition("/")
        kind = "private" if name in USERS else "group" if name == "group" else "supergroup"
        chat = {"id": CHATS[name], "type": kind} | ({} if name in USERS else {"title": name})
        self.chat_of_message[int(message_id)] = chat["id"]
        in_topic = {"message_thread_id": int(topic), "is_topic_message": True} if topic else {}
        return {"message_id": int(message_id), "date": int(self.now()), "chat": chat, **in_topic}

    def _reply(self, post):
        message = self._message(post.id, post.where) | {"from": BOT, "text": post.text}
        aiogram().types.Message.model_validate(message)
        return message
