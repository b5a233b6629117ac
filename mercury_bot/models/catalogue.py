"""The list of models that the operator has configured, from which people can choose."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from mercury_bot.i18n import N_
from mercury_bot.models.errors import FAULT_MESSAGES, Fault, ModelError
from mercury_bot.models.model import CHECK_TIMEOUT_SECONDS, Model
from mercury_bot.settings.schema import ModelSettings


@dataclass(frozen=True)
class ModelListing:
    name: str
    state: Literal["selectable", "signed_out", "refused"]
    efforts: tuple[str, ...] = ()
    fault: Fault | None = None

    @property
    def why_unavailable(self) -> str | None:
        """A catalog's source string, or None if the model can be picked."""
        if self.state == "signed_out":
            return N_("Mercury has no key for its provider. The operator needs to add one.")
        return FAULT_MESSAGES[self.fault] if self.fault else None


class Catalogue:
    def __init__(self, settings: ModelSettings, environ: Mapping[str, str]) -> None:
        """This blocks, because it imports the providers' SDKs."""
        self.default = Model(settings, environ)
        self.names = list(dict.fromkeys((self.default.name, *settings.others)))
        self._models = {self.default.name: self.default}
        for name in filter(None, (*settings.others, settings.console, settings.advisor)):
            if name not in self._models and not settings.missing_key(name):
                # The settings for context size, reply length and vision apply only to the default model.
                unset = dict.fromkeys(("context_tokens", "max_output_tokens", "vision"))
                own = settings.model_copy(update={"name": name, **unset})
                self._models[name] = Model(own, environ)

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def get(self, name: str | None) -> Model | None:
        return self._models.get(name or "")

    def picked(self, name: str | None) -> Model | None:
        """Returns the model that someone chose, or None if the operator has since removed it."""
        return self.get(name) if name in self.names else None

    def find(self, typed: str) -> str | None:
        """Finds a model by its number in the list or by its name, with or without the provider prefix."""
        typed = typed.strip("` ").lower()
        aliases = {
            name: (str(n), name.lower(), name.lower().partition(":")[2])
            for n, name in enumerate(self.names, 1)
        }
        matching = [name for name in self.names if typed in aliases[name]]
        return matching[0] if len(matching) == 1 else None

    async def describe(self, name: str) -> ModelListing:
        """Returns the model's availability, without spending tokens or loading a local model."""
        if not (model := self.get(name)):
            return ModelListing(name, "signed_out")
        if name.startswith("local:"):
            return ModelListing(name, "selectable")
        try:
            async with asyncio.timeout(CHECK_TIMEOUT_SECONDS):
                return ModelListing(name, "selectable", (await model.traits()).efforts)
        except (ModelError, TimeoutError) as error:
            fault = error.fault if isinstance(error, ModelError) else Fault.UNAVAILABLE
            return ModelListing(name, "refused", fault=fault)

    async def listed(self) -> list[ModelListing]:
        return await asyncio.gather(*map(self.describe, self.names))

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()
