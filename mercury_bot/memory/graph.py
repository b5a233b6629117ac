"""Builds the graph of facts and sessions, and the standalone HTML file that draws it."""

import asyncio
import base64
import hashlib
import html
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from mercury_bot.i18n import Catalog
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.footnotes import Footnotes
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, layout
from mercury_bot.memory.records import FactRecord, SessionRecord, fact_records, session_record, title_of

MOST_FACTS = 3000
# Each script comes after those that it imports.
_SCRIPTS = ("dom.js", "strings.js", "graph/layout.js", "graph/view.js", "graph/standalone.js")
_STYLES = ("styles/base.css", "styles/graph.css")
_MODULE_SYNTAX = re.compile(r"^import [^;]+;$|^export ", re.MULTILINE)

Graph = dict[str, Any]


async def graph_of(memory: MemoryAccess) -> Graph:
    """Returns a graph of every pinned rule and of the newest facts, with their history."""
    memory.require_memory()

    def survey(cache: PageCache) -> tuple[list[Fact], list[SessionRecord]]:
        facts = sorted(
            cache.library.facts.values(), key=lambda f: (f.is_pinned, f.at, f.number or 0), reverse=True
        )
        return facts, [session_record(cache, entry) for entry in cache.lineage.refresh().entries.values()]

    facts, sessions = await memory.store.read(survey)
    records = await fact_records(memory, facts[:MOST_FACTS])
    footnotes = Footnotes(memory.caller.catalog, memory.caller.time_zone)
    graph = await asyncio.to_thread(_graph, records, {each.id: each for each in sessions}, footnotes)
    return graph | {"leftOut": len(facts) - len(records)}


def _graph(records: Sequence[FactRecord], ended: dict[str, SessionRecord], footnotes: Footnotes) -> Graph:
    nodes, edges, sessions = [], [], {}
    for record in records:
        fact, use = record.fact, record.use
        nodes.append(
            {
                "id": record.id,
                "title": title_of(fact.text),
                "text": fact.text,
                "topic": fact.topic or layout.topic_of(fact.page),
                "pinned": fact.is_pinned and fact.is_live,
                "stale": record.stale_since is not None,
                "history": not fact.is_live,
                "counts": {"offered": use.offered, "opened": use.opened, "cited": use.cited},
                "footnotes": footnotes.of(record),
            }
        )
        session = record.session
        replaced = (("supersedes", each) for each in record.replaces)
        targets = [*replaced, ("ruling", record.ruling), ("session", session)]
        edges += [{"from": record.id, "to": target, "kind": kind} for kind, target in targets if target]
        if session and session not in sessions:
            entry = ended.get(session)
            notes = footnotes.of(entry) if entry else []
            sessions[session] = {"id": session, "text": entry.text if entry else "", "footnotes": notes}
    drawn = {node["id"] for node in nodes} | sessions.keys()
    return {"facts": nodes, "sessions": [*sessions.values()], "edges": [e for e in edges if e["to"] in drawn]}


async def graph_page(memory: MemoryAccess) -> str:
    return await asyncio.to_thread(_page, await graph_of(memory), memory.caller.catalog)


def _page(graph: Graph, catalog: Catalog) -> str:
    """Inlines the web app's own modules into one page, which can load nothing and send nothing."""
    assets = files("mercury_bot.web")
    script = _MODULE_SYNTAX.sub("", "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS))
    style = "\n".join((assets / name).read_text("utf-8") for name in _STYLES)
    strings = {source: forms for source, forms in catalog.strings.items() if source in script}
    data = json.dumps({"graph": graph, "language": catalog.language, "strings": strings})
    data = data.replace("<", "\\u003c")
    title = html.escape(catalog.say("Memory graph"))
    return f"""<!doctype html>
<html lang="{catalog.language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}">
<title>{title}</title>
<style>{style}</style>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</html>
"""


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
