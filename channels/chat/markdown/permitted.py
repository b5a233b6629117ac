"""Decides which addresses in an answer become links, and which names become mentions. The rest stay text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mercury_bot.channel import Mention

from .parser import Block, Run


@dataclass(frozen=True)
class Permitted:
    is_link: Callable[[str], bool] = lambda _url: False
    mentions: Sequence[Mention] = ()

    def applied_to(self, block: Block) -> Block:
        if block.language is not None:
            return block
        return replace(block, runs=[piece for run in block.runs for piece in self._pieces(run) if piece.text])

    def _pieces(self, run: Run) -> Iterator[Run]:
        if run.link and not self.is_link(run.link):
            address = Run(run.link, code=True, is_inert=True)
            if run.text != run.link:
                is_an_address = "://" in run.text or "www." in run.text
                yield from (replace(run, link=None, code=is_an_address, is_inert=is_an_address), Run(" ("))
            yield from (address, Run("" if run.text == run.link else ")"))
        elif run.link or run.code or not self._accounts:
            yield run
        else:
            for index, piece in enumerate(self._names.split(run.text)):
                account = self._accounts.get(piece[1:].lower()) if index % 2 else None
                user = None if account is None else re.split("[:/]", account)[-1]
                yield replace(run, text=piece) if user is None else Run(piece, mention=user)

    @cached_property
    def _accounts(self) -> dict[str, str]:
        """Maps names and first names to accounts. A name that two people share stands for neither."""
        found: dict[str, set[str]] = {}
        for each in self.mentions:
            for name in {each.name, each.name.partition(" ")[0]} - {""}:
                found.setdefault(name.lower(), set()).add(each.account)
        return {name: accounts.pop() for name, accounts in found.items() if len(accounts) == 1}

    @cached_property
    def _names(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self._accounts, key=len, reverse=True)))
        return re.compile(rf"((?<![A-Za-z0-9])@(?:{names})(?![A-Za-z0-9_]))", re.IGNORECASE)
