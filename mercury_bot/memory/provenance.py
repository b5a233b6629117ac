"""What stands behind a fact: the words that asked for it, and its earlier wordings."""

from mercury_bot.library import Fact
from mercury_bot.memory.shelves import Shelves
from mercury_bot.memory.verbatim import Said
from mercury_bot.memory.visit import Visit

MOST_EARLIER_WORDINGS = 50


async def source_words(visit: Visit, fact: Fact) -> list[Said]:
    return await visit.memory.verbatim.at(sorted(fact.sources))


async def earlier_wordings(visit: Visit, fact: Fact) -> list[Fact]:
    """The nearest first."""

    def trace(shelves: Shelves) -> list[Fact]:
        found = [fact]
        for each in found:
            found += [earlier for earlier in shelves.library.predecessors(each) if earlier not in found]
            if len(found) > MOST_EARLIER_WORDINGS:
                break
        return found[1:]

    return await visit.memory.look(trace)
