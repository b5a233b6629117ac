"""Implements `Platform` for Slack: connects, looks up users, and sends, edits and deletes messages."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import aiohttp
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest

from mercury_bot.channel import ChatRoom, Client, Mention, Mercury, Span, Standing

from ..chat.downloads import download, host_filter
from ..chat.markdown import SLACK
from ..chat.platform import (
    UPLOAD_SECONDS,
    Incoming,
    Outgoing,
    Page,
    Place,
    Platform,
    Post,
    RateLimitHit,
    Receiver,
    Sender,
    SharedFile,
    Undeliverable,
    Unreachable,
)
from . import history
from .api import content, new_client, translated_errors
from .config import EVENTS_PATH, SlackSettings
from .directory import Directory, name_of
from .events import Installation, bolt_app, user_of
from .streaming import Streams

log = logging.getLogger(__name__)

HEALTH_SECONDS = 2


class Slack(Platform):
    name = "slack"
    dialect = SLACK

    def __init__(self, settings: SlackSettings, mercury: Mercury) -> None:
        self._commands = {command.name for command in mercury.commands}
        self._settings = settings
        self._client = new_client(settings)
        self._uploader = new_client(settings, UPLOAD_SECONDS)
        self._streams = Streams(self._client)
        self._directory = Directory(self._client)
        self._users = self._directory.users
        self._install = Installation("", "")
        self._app: AsyncApp | None = None

    async def listen(self, receiver: Receiver) -> None:
        with translated_errors():
            me = await self._client.auth_test()
        self._install = Installation(
            me["team_id"], me["user_id"], me.get("enterprise_id"), me.get("url") or Installation.url
        )
        self._app = await asyncio.to_thread(
            bolt_app, self._settings, self._client, self._install, receiver, self._commands
        )
        if not self._settings.app_token:
            receiver.connected()
            await asyncio.Future()
        async with receiver.listener_lock(platform_keeps_events=False):
            await self._run_socket_mode(receiver)

    async def _run_socket_mode(self, receiver: Receiver) -> None:
        assert self._app
        assert self._settings.app_token
        socket = AsyncSocketModeHandler(self._app, self._settings.app_token.get_secret_value())
        try:
            # Without this check, the library retries a wrong token or URL for ever.
            with translated_errors():
                socket.client.wss_uri = await socket.client.issue_new_wss_url()
                await asyncio.wait_for(socket.client.connect(), 30)  # type: ignore[no-untyped-call]
            while True:  # The library reconnects by itself.
                receiver.connected(await socket.client.is_connected())
                await asyncio.sleep(HEALTH_SECONDS)
        finally:
            await socket.client.close()  # type: ignore[no-untyped-call]

    def add_routes(self, app: web.Application, receiver: Receiver) -> None:
        async def events(request: web.Request) -> web.Response:
            if self._app is None:
                raise web.HTTPServiceUnavailable
            try:
                # Bolt parses a body before it checks the signature, and would accept any charset, so decode
                # it here.
                body, headers = (await request.read()).decode(), dict[str, Any](request.headers)
                parsed = await asyncio.to_thread(AsyncBoltRequest, body=body, headers=headers)
                reply = await asyncio.shield(self._app.async_dispatch(parsed))
            except (ValueError, TypeError, AttributeError):
                raise web.HTTPBadRequest from None
            if reply.status == 401:
                log.warning("slack: a request's signature was wrong or stale. Check SLACK_SIGNING_SECRET.")
            return await to_aiohttp_response(reply)

        if not self._settings.app_token:
            app.router.add_post(EVENTS_PATH, events)

    async def standing(self, account: str) -> Standing:
        if not self._install.team:
            raise Unreachable("not connected")
        if account != self._install.account(user_of(account)):
            return Standing.STRANGER
        user, settings = await self._users.get(user_of(account)), self._settings
        if not user or user.get("deleted") or user.get("is_bot"):
            return Standing.STRANGER
        if not await self.is_guest(account):
            return Standing.SIGNED_IN
        is_let_in = settings.allow_guests if self._is_inside(user) else settings.allow_outsiders
        return Standing.GUEST if is_let_in else Standing.STRANGER

    async def is_guest(self, account: str) -> bool:
        return self._is_a_guest(await self._users.get(user_of(account)))

    def _is_a_guest(self, user: dict[str, Any]) -> bool:
        return bool(user.get("is_restricted") or user.get("is_ultra_restricted") or not self._is_inside(user))

    async def _is_the_teams_own(self, channel: str) -> bool:
        """A room whose members cannot be listed counts as one with guests."""
        room = await self._directory.channels.get(channel)
        if room.get("is_ext_shared") or room.get("is_pending_ext_shared"):
            return False
        try:
            members = await self._directory.members_of(channel, besides=self._install.bot_user)
        except (Undeliverable, RateLimitHit) as error:
            log.warning(
                "slack: the members of %s are unknown, so it counts as having guests: %s", channel, error
            )
            return False
        return not any(
            self._is_a_guest(each) for each in members if not (each.get("is_bot") or each.get("deleted"))
        )

    async def sender(self, incoming: Incoming) -> Sender:
        if incoming.event == "joined":
            self._directory.forget_channels()
        user = await self._users.get(user_of(incoming.account)) if incoming.account else {}
        name, client = (
            name_of(user) or user_of(incoming.account),
            Client((user.get("locale") or "",), user.get("tz")),
        )
        if not incoming.place.is_room:
            return Sender(name, client)
        room = await self._directory.channels.get(incoming.place.chat)
        return Sender(
            name, client, await self._is_the_teams_own(incoming.place.chat), room_name=room.get("name") or ""
        )

    async def history(self, place: Place, span: Span, cursor: str, limit: int) -> Page:
        return await history.page_of(self._client, self._install, place, span, cursor, limit)

    async def first_post(self, thread: Place) -> Post | None:
        return await history.first_post(self._client, self._install, thread)

    async def rooms(self) -> list[ChatRoom]:
        return [
            ChatRoom(self.name, each["id"], each["name"]) for each in await self._directory.all_channels()
        ]

    async def is_public(self, room: ChatRoom) -> bool:
        self._directory.channels.forget(room.id)
        channel = await self._directory.channels.get(room.id)
        if "is_private" not in channel:
            raise Unreachable("the channel cannot be looked up")
        return not channel["is_private"]

    async def is_member(self, account: str, room: ChatRoom, to_post: bool) -> bool:
        is_ours = account == self._install.account(user := user_of(account))
        return is_ours and await self._directory.is_member(user, room.id)

    async def people_called(self, name: str) -> list[Mention]:
        return [
            Mention(self._install.account(user), each)
            for user, each in await self._directory.users_called(name)
        ]

    async def with_names(self, texts: Sequence[str]) -> list[str]:
        return await self._directory.with_names(texts)

    def command_prefix(self, incoming: Incoming) -> str:
        """Slash commands do not work in a thread. The help shows the usual form, and explains that one."""
        if incoming.place.thread and incoming.text.strip() != "/help":
            return "@Mercury /"
        return f"{self._settings.command} "

    async def suggest(self, place: Place, prompts: Sequence[str]) -> None:
        with translated_errors():
            await self._client.assistant_threads_setSuggestedPrompts(
                channel_id=place.chat,
                thread_ts=place.thread,
                prompts=[{"title": each, "message": each} for each in prompts],
            )

    async def direct_chat(self, account: str) -> Place:
        return Place(user_of(account))

    async def send(self, place: Place, message: Outgoing, nonce: str) -> str:
        if message.is_draft and place.thread and place.asker:
            team = (await self._users.get(place.asker)).get("team_id") or self._install.team
            if started := await self._streams.start(place, message.part.markup, team):
                return "/".join(started)
        with translated_errors():
            sent = await self._client.chat_postMessage(
                channel=place.chat,
                thread_ts=place.thread,
                unfurl_links=False,
                unfurl_media=False,
                **content(message),
            )
        return f"{sent['channel']}/{sent['ts']}"

    async def edit(self, place: Place, message_id: str, message: Outgoing) -> None:
        channel, ts = message_id.split("/")
        if await self._streams.update(channel, ts, message):
            return
        try:
            with translated_errors():
                await self._client.chat_update(channel=channel, ts=ts, **content(message))
        except Undeliverable as error:
            if str(error) != "streaming_state_conflict":
                raise
            await self._streams.stop(channel, ts)  # A crash or a failure left the stream open.
            with translated_errors():
                await self._client.chat_update(channel=channel, ts=ts, **content(message))

    async def delete(self, place: Place, message_id: str) -> None:
        channel, ts = message_id.split("/")
        await self._streams.stop(channel, ts)
        with translated_errors():
            await self._client.chat_delete(channel=channel, ts=ts)

    async def send_private(self, incoming: Incoming, message: Outgoing, nonce: str) -> None:
        place = incoming.place
        # A slash command's response URL works for half an hour, even in chats that Mercury is not in.
        if incoming.interaction and not incoming.press and await _respond(incoming.interaction, message):
            return
        with translated_errors():
            await self._client.chat_postEphemeral(
                channel=place.chat,
                user=user_of(incoming.account),
                thread_ts=place.thread if incoming.is_in_thread or incoming.press else None,
                **content(message),
            )

    async def upload(self, incoming: Incoming, name: str, content: bytes, nonce: str) -> None:
        """Uploads to the direct chat. Ephemeral messages hold no files, and uploads need a chat's id."""
        with translated_errors():
            direct = await self._client.conversations_open(users=user_of(incoming.account))
        thread = None if incoming.place.is_room else incoming.place.thread
        await self.share(Place(direct["channel"]["id"], thread), name, content, nonce)

    async def share(self, place: Place, name: str, content: bytes, nonce: str) -> None:
        with translated_errors():
            await self._uploader.files_upload_v2(
                filename=name, content=content, channel=place.chat, thread_ts=place.thread
            )

    async def download(self, file: SharedFile, max_bytes: int) -> BinaryIO:
        with translated_errors():
            found = (await self._client.files_info(file=file.handle))["file"]
        return await download(
            found.get("url_private_download") or found.get("url_private") or "",
            host_filter(self._settings.api_url, "slack.com", "slack-gov.com"),
            max_bytes,
            {"Authorization": f"Bearer {self._client.token}"},
            # If Slack refuses the token, it sends an HTML page with status 200.
            may_be_html=found.get("filetype") == "html",
        )

    async def show_busy(self, place: Place, status: str) -> None:
        await self._set_status(place, "processing", status)

    async def finish(self, incoming: Incoming, was_private: bool) -> None:
        await self._set_status(incoming.place, "active", "")

    def shows_status(self, place: Place) -> bool:
        return place.thread is not None

    def pace(self, place: Place) -> tuple[str, float]:
        # The whole workspace shares 50 edits a minute.
        return "workspace", 1.25

    async def _set_status(self, place: Place, state: str, text: str) -> None:
        if place.thread:
            with translated_errors():
                if self._settings.agent:
                    await self._client.agents_sessions_setStatus(
                        channel_id=place.chat, thread_ts=place.thread, status=state
                    )
                # This method is deprecated, but its successor shows no text and works only for agent apps.
                status = {"channel_id": place.chat, "thread_ts": place.thread, "status": text}
                await self._client.api_call("assistant.threads.setStatus", json=status)

    def _is_inside(self, user: dict[str, Any]) -> bool:
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        is_ours = user.get("team_id") == self._install.team or (
            enterprise and enterprise == self._install.enterprise
        )
        return bool(is_ours) and not user.get("is_stranger")


async def _respond(response_url: str, message: Outgoing) -> bool:
    """Posts to a slash command's response URL, and returns True if Slack accepted the message."""
    body = {"response_type": "ephemeral", "unfurl_links": False, **content(message)}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20), trust_env=True) as session,
            session.post(response_url, json=body) as response,
        ):
            if response.ok or message.as_plain:
                return response.ok
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unreachable(type(error).__name__) from None
    # Slack's webhooks can refuse a `markdown` block with status 500, and still accept plain blocks.
    return await _respond(response_url, replace(message, as_plain=True))
