import unicodedata
from pathlib import Path

import pytest

from mercury_bot.memory.conflicts import ConflictIndex
from mercury_bot.memory.conflicts import index as index_module


def pairs(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [tuple(line.split(" | ")) for line in lines if not line.startswith("#")]


def holding(text, speaker=None):
    index = ConflictIndex()
    index.put("old", text, speaker)
    return index


@pytest.mark.parametrize(("first", "second"), pairs("contradicting.txt"))
def test_contradictions(first, second):
    assert holding(first).contradicted(second) == ["old"]
    assert holding(second).contradicted(unicodedata.normalize("NFD", first)) == ["old"]
    assert holding(first).restated(second) is None


@pytest.mark.parametrize(("first", "second"), pairs("coexisting.txt"))
def test_facts_that_coexist(first, second):
    assert holding(first).contradicted(second) == []
    assert holding(second).contradicted(first) == []
    assert holding(first).restated(second) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Staging runs in Frankfurt.", "staging runs in frankfurt"),
        ("The standup is at nine", "Standup is at 9!"),
        ("I don't eat meat", "I do not eat meat."),
        ("I'm a nurse", "I am a nurse"),
        ("My dentist is Rossi", "Rossi is my dentist"),
        ("On Fridays I work from home", "I work from home on Fridays"),
        ("I like tea and coffee", "I like coffee and tea"),
        ("I work at Acme", "My employer is Acme"),
        ("Mi chiamo Anna", "Il mio nome è Anna"),
        ("我住在北京。", "我住在北京"),
    ],
)
def test_restatements(first, second):
    assert holding(first).restated(second) == "old"
    assert holding(first).contradicted(second) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I work at Acme", "I worked at Acme"),
        ("I work at Acme", "I work at Acme on Mondays"),
        ("My wife is Sam", "My husband is Sam"),
        ("I use C", "I use C++"),
        ("It is -5 outside", "It is 5 outside"),
        ("The dose is 1.250 mg", "The dose is 1250 mg"),
        ("The grade is A", "The grade is"),
        ("Ann works for Bob", "Bob works for Ann"),
        ("Ann is a manager", "Ann is the manager"),
        ("A square is a rectangle", "A rectangle is a square"),
        ("Copy from A to B", "Copy from B to A"),
        ("The folder is /srv/App", "The folder is /srv/app"),
        ("Roberts is away", "Robert is away"),
        ("I like 🐈", "I like 🐕"),
    ],
)
def test_never_merged(first, second):
    assert holding(first).restated(second) is None


def test_each_speaker_is_their_own_subject():
    index = holding("I live in Paris", "ann")
    assert index.contradicted("I live in Rome", "ann") == ["old"]
    assert index.contradicted("I live in Rome", "bob") == []
    assert index.restated("I live in Paris", "bob") is None
    assert holding("Ho due gatti", "ann").contradicted("Ho tre gatti", "bob") == []
    assert holding("The standup is at 9", "ann").contradicted("The standup is at 10", "bob") == ["old"]


def test_replacing_and_removing():
    index = holding("I live in Paris")
    index.put("old", "I like tea")
    assert index.contradicted("I live in Rome") == []
    index.remove("old")
    index.remove("never there")
    assert index.contradicted("I hate tea") == []
    assert index.restated("I like tea") is None


def test_a_look_up_reads_few_of_many_templated_facts(monkeypatch):
    index = holding("I live in Paris")
    for number in range(1000):
        index.put(f"server {number}", f"Server {number} runs in rack {number % 40}")
        index.put(f"friend {number}", f"I like to live near shop {number}")
    compared, conflict = [], index_module.contradicts
    monkeypatch.setattr(index_module, "contradicts", lambda *both: compared.append(both) or conflict(*both))
    assert index.contradicted("Server 7 runs in rack 8") == ["server 7"]
    assert index.contradicted("I live in Rome") == ["old"]
    assert index.contradicted("Server 5000 runs in rack 8") == []
    assert len(compared) < 150
