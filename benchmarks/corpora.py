"""Writes public test collections as folders of files, each with its questions and a way to score results."""

import gzip
import json
import tarfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from mercury_bot.knowledge.passages import Passage

Judge = Callable[[Sequence[Passage]], float]
HANDBOOK_QUESTIONS = Path(__file__).with_name("handbook_questions.tsv")


@dataclass(frozen=True)
class Corpus:
    measure: str
    results: int
    """How many passages to ask for."""
    questions: list[tuple[str, Judge]]


def obliqa(data: Path, folder: Path) -> Corpus:
    """Files are numbered, so that their names give nothing away."""
    content = json.loads(gzip.decompress((data / "obliqa.json.gz").read_bytes()))
    names = {}
    for number, each in enumerate(content["passages"]):
        (folder / f"{number}.txt").write_text(each["text"], "utf-8")
        names[f"{number}.txt"] = each["document"], each["id"]

    def share(wanted: set[tuple[Any, ...]], found: Sequence[Passage]) -> float:
        first_files = list(dict.fromkeys(each.path for each in found))[:10]
        return len(wanted & {names[path] for path in first_files}) / len(wanted)

    asked = [
        (each["question"], partial(share, set(map(tuple, each["passages"])))) for each in content["questions"]
    ]
    return Corpus("recall@10", 30, list(asked))


def qmsum(data: Path, folder: Path) -> Corpus:
    def hit(path: str, text: str, spans: list[list[str]], found: Sequence[Passage]) -> float:
        starts = (text.index(each.text) for each in found if each.path == path)
        own = (each for each in found if each.path == path)
        lines = [
            (text.count("\n", 0, at), text.count("\n", 0, at + len(p.text)))
            for at, p in zip(starts, own, strict=True)
        ]
        return any(first <= int(end) and last >= int(start) for first, last in lines for start, end in spans)

    asked: list[tuple[str, Judge]] = []
    for number, line in enumerate(gzip.decompress((data / "qmsum-val.jsonl.gz").read_bytes()).splitlines()):
        meeting, path = json.loads(line), f"{number}.txt"
        text = "\n".join(f"{each['speaker']}: {each['content']}" for each in meeting["meeting_transcripts"])
        (folder / path).write_text(text, "utf-8")
        asked += [
            (each["query"], partial(hit, path, text, each["relevant_text_span"]))
            for each in meeting["specific_query_list"]
        ]
    return Corpus("hit@5", 5, asked)


def handbook(data: Path, folder: Path) -> Corpus:
    unpack_handbook(data, folder)
    lines = (
        line.split("\t") for line in HANDBOOK_QUESTIONS.read_text("utf-8").splitlines() if line[0] != "#"
    )
    return Corpus("hit@5", 5, [(question, partial(_has_page, pages.split("|"))) for question, pages in lines])


def xquad(language: str, asked_in: str, data: Path, folder: Path) -> Corpus:
    """Every eighth question is asked. The translations keep the same order of paragraphs."""
    paragraphs, translated = (
        [
            each
            for article in json.loads((data / f"xquad.{tag}.json").read_bytes())["data"]
            for each in article["paragraphs"]
        ]
        for tag in (language, asked_in)
    )
    for number, each in enumerate(paragraphs):
        (folder / f"{number}.txt").write_text(each["context"], "utf-8")
    asked = [
        (q["question"], partial(_has_page, [str(n)]))
        for n, each in enumerate(translated)
        for q in each["qas"]
    ]
    return Corpus("hit@5", 5, list(asked[::8]))


def unpack_handbook(data: Path, folder: Path) -> None:
    with tarfile.open(data / "clef-handbook.tar.gz") as archive:
        archive.extractall(folder, filter="data")


def _has_page(pages: Sequence[str], found: Sequence[Passage]) -> float:
    return any(PurePosixPath(each.path).stem in pages for each in found)


CORPORA: dict[str, Callable[[Path, Path], Corpus]] = {
    "obliqa": obliqa,
    "qmsum": qmsum,
    "handbook": handbook,
    "xquad-de": partial(xquad, "de", "de"),
    "xquad-zh": partial(xquad, "zh", "zh"),
    "xquad-de-asked-in-zh": partial(xquad, "de", "zh"),
}
