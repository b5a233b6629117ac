"""Validates and stores the memory settings with which one space overrides the operator's defaults."""

from collections.abc import Mapping
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from sqlalchemy import Connection

from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.pages import counters
from mercury_bot.people import audit
from mercury_bot.settings.schema import ADVISOR_INTERVALS, MemorySettings, SpaceChoices, SpaceSettings
from mercury_bot.util.text import shorten

NAMES = tuple(SpaceSettings.model_fields)
PREFIX = "memory."
DEFAULT = "default"
LONGEST_NAME = 60


def label(name: str) -> str:
    return name if name.startswith("advisor") else PREFIX + name


def setting_named(typed: str) -> str:
    name = (
        # The name is cut first, because `to_snake` takes quadratic time on a run of capitals.
        to_snake(typed[:LONGEST_NAME])
        .removeprefix(PREFIX)
        .replace("advisor.", "advisor_")
        .replace("advisor_enabled", "advisor")
    )
    if name in SpaceChoices.model_fields:
        return name
    if name in MemorySettings.model_fields or name.startswith("records."):
        raise UserError(N_("Only the operator can set {name}."), name=shorten(typed, LONGEST_NAME))
    closest = get_close_matches(name, NAMES, n=1, cutoff=0)[0]
    raise UserError(
        N_("There is no setting {name}. Did you mean {other}?"),
        name=shorten(typed, LONGEST_NAME),
        other=label(closest),
    )


async def change_settings(memory: MemoryAccess, values: Mapping[str, object]) -> None:
    """Saves all the values or none of them. The value `DEFAULT` restores the operator's setting."""
    memory.require_admin_in_a_room()
    chosen = {name: _valid(name, value) for name, value in values.items() if value != DEFAULT}

    def work(connection: Connection) -> counters.State:
        before = counters.state_of(connection, memory.store.space).settings
        kept = {name: value for name, value in before.items() if name not in values}
        counters.set_state(connection, memory.store.space, settings=kept | chosen)
        if kept | chosen != before:
            memory.record_in_audit_log(
                connection, audit.Action.CHANGED_SETTINGS, ", ".join(map(label, values))
            )
        return counters.state_of(connection, memory.store.space)

    state = await memory.store.database.write(work)
    memory.settings, memory.overrides = memory.store.settings_with(state), state.settings


def _valid(name: str, value: object) -> object:
    try:
        return getattr(SpaceChoices.model_validate({name: value}), name)
    except ValidationError:
        schema = SpaceChoices.model_json_schema()["properties"][name]
    if name == "advisor_interval":
        raise UserError(
            N_("{name} is one of {values}, or default."),
            name=name,
            values=", ".join(map(str, ADVISOR_INTERVALS)),
        )
    if "minimum" not in schema:
        raise UserError(N_("{name} is on, off or default."), name=label(name))
    raise UserError(
        N_("{name} is a whole number from {least} to {most}, or default."),
        name=label(name),
        least=schema["minimum"],
        most=schema["maximum"],
    )
