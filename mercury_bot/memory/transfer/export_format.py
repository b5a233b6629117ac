"""Defines the rows of an export, which has one JSON object on each line. Unknown fields are ignored."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from mercury_bot.attachments.parts import TEXT, Column, Table, split
from mercury_bot.attachments.types import (
    MOST_FILES,
    MOST_IMAGE_TOKENS,
    MOST_MADE_BYTES,
    Attachment,
    Kind,
    MadeFile,
)
from mercury_bot.memory.pages import EndReason, Grade, LedgerEntry
from mercury_bot.memory.pages.ledger import Moment
from mercury_bot.models.types import Image
from mercury_bot.util.text import find_unstorable

LONGEST_FACT = 100_000
LONGEST_MESSAGE = 1_000_000
LARGEST_IMAGE = 1_000_000


def _storable(text: str) -> str:
    if found := find_unstorable(text):
        raise ValueError(f"it holds {found}")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text.replace("\r\n", "\n").strip()


def _a_jpeg(content: bytes) -> bytes:
    if not content.startswith(b"\xff\xd8\xff"):
        raise ValueError("it is not a JPEG image")
    return content


Text = Annotated[str, AfterValidator(_storable)]
Name = Annotated[Text, Field(min_length=1, max_length=600)]
Words = Annotated[Text, Field(max_length=LONGEST_FACT), AfterValidator(_not_blank)]
Key = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class _Row(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)

    def line(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_defaults=True) + "\n"


class ProfileRow(_Row):
    type: Literal["profile"]
    name: Text | None = None
    language: Text | None = None
    time_zone: Text | None = None
    memory: dict[str, Any] = {}
    chat_names: list[Text] = []
    """The person's names in the chat apps. They are not imported, since each app tells them again."""
    roles: list[Text] = []
    """The roles that an admin gave the person. They are not imported."""


class FactRow(_Row):
    type: Literal["fact"]
    text: Words
    timestamp: Moment
    id: Name | None = None
    """The id is exported only for a human reader. An imported fact gets a new one."""
    key: Key | None = None
    pinned: bool = False
    topic: Name | None = None
    grade: Grade = Grade.IMPORTED
    speaker: Name | None = None
    session: Key | None = None
    ruling: Key | None = None
    end: EndReason | None = None
    successor: Key | None = None
    sovereign: bool = False
    offered: Count = 0
    opened: Count = 0
    cited: Count = 0
    used: Moment = 0


class TableRow(_Row):
    name: Name
    sheet: Text = ""
    columns: Sequence[Column]
    rows: Text = ""
    """A line for each row, with tabs between its cells."""


class AttachmentRow(_Row):
    """What is kept of a file: its text, tables or image. Only a file that Mercury made has its `content`."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: Name
    kind: Kind
    text: Annotated[Text, Field(max_length=LONGEST_MESSAGE)] = ""
    jpeg: Annotated[bytes, Field(max_length=LARGEST_IMAGE), AfterValidator(_a_jpeg)] | None = None
    image_tokens: Annotated[int, Field(ge=1, le=MOST_IMAGE_TOKENS)] | None = None
    whole_text: Text = ""
    """It is set if `text` is only an outline."""
    tables: list[TableRow] = []
    content: Annotated[bytes, Field(max_length=MOST_MADE_BYTES)] | None = None

    @classmethod
    def of(cls, kept: Attachment) -> Self:
        def section(number: int) -> str:
            return "".join(part.text for part in kept.parts if part.section == number)

        return cls.model_construct(
            name=kept.name,
            kind=kept.kind,
            text=kept.text,
            jpeg=kept.image.jpeg if kept.image else None,
            image_tokens=kept.image.tokens if kept.image else None,
            whole_text=section(TEXT),
            tables=[
                TableRow.model_construct(
                    name=each.name, sheet=each.sheet, columns=each.columns, rows=section(number)
                )
                for number, each in enumerate(kept.tables, 1)
            ],
            content=kept.made.content or None if kept.made else None,
        )

    @property
    def attachment(self) -> Attachment:
        image = Image(self.jpeg, self.image_tokens or MOST_IMAGE_TOKENS) if self.jpeg else None
        tables = [Table(each.name, each.sheet, each.columns, each.rows.count("\n")) for each in self.tables]
        sections = enumerate((self.whole_text, *(each.rows for each in self.tables)))
        parts = [part for number, text in sections for part in split(number, text)]
        made = MadeFile.new(self.name, self.content) if self.content and self.kind == "made" else None
        return Attachment(
            self.name, self.kind, self.text, image, len(self.whole_text), tables, parts, made=made
        )


class CitationRow(_Row):
    number: Count
    id: Name
    source: Name
    path: Annotated[Text, Field(max_length=2000)]
    title: Annotated[Text, Field(max_length=2000)]
    location: Annotated[Text, Field(max_length=2000)]
    url: Annotated[Text, Field(max_length=4000, pattern="^(https?://|$)")]


class MessageRow(_Row):
    type: Literal["message"]
    conversation_id: Name
    role: Literal["user", "assistant"]
    content: Annotated[Text, Field(max_length=LONGEST_MESSAGE)]
    timestamp: Moment
    channel: Name = "http"
    title: Name | None = None
    speaker: Name | None = None
    time_zone: Name | None = None
    model: Name | None = "imported"
    """The model that wrote the message. It is null if Mercury's own code wrote it."""
    interrupted: bool = False
    attachments: Annotated[list[AttachmentRow], Field(max_length=MOST_FILES)] = []
    sources: Annotated[list[CitationRow], Field(max_length=1000)] = []


class SessionRow(_Row):
    type: Literal["session"]
    entry: LedgerEntry
    channel: Name | None = None
    conversation_id: Name | None = None


class JournalRow(_Row):
    type: Literal["journal"]
    text: Words
    timestamp: Moment
    session: Key | None = None


class NoteRow(_Row):
    type: Literal["note"]
    path: Name
    content: Text


class ReminderRow(_Row):
    type: Literal["reminder"]
    text: Words
    due_at: Moment
    time_zone: Name
    cron: Name | None = None
    prompt: bool = False
    channel: Name = "http"
    account: Name | None = None
    conversation_id: Name | None = None
    set_by: Name | None = None
    recipient: Name | None = None
    """The colleague or room that the exporting person set it for. Such a row is not imported."""


class DeclinedOfferRow(_Row):
    type: Literal["declinedOffer"]
    digest: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    timestamp: Moment


class SharedRow(_Row):
    """What the person gave the team: a fact, or a note that waits for review. It is not imported."""

    type: Literal["teamFact", "submission"]
    text: Text
    timestamp: Moment
    path: Name | None = None


class AuditRow(_Row):
    """An entry of the audit log about the person's access. It is not imported."""

    type: Literal["audit"]
    timestamp: Moment
    action: Name
    actor: Text = ""
    subject: Text = ""
    detail: Text = ""


Row = (
    ProfileRow
    | FactRow
    | MessageRow
    | SessionRow
    | JournalRow
    | NoteRow
    | ReminderRow
    | DeclinedOfferRow
    | SharedRow
    | AuditRow
)
ROW: TypeAdapter[Row] = TypeAdapter(Annotated[Row, Field(discriminator="type")])
