"""Made-up sentences, no two alike, and the same in every run."""

import random

SUBJECTS = (
    "team",
    "service",
    "customer",
    "project",
    "supplier",
    "office",
    "cluster",
    "invoice",
    "workshop",
    "contract",
)
DEEDS = (
    "reviewed",
    "moved",
    "ordered",
    "cancelled",
    "renewed",
    "discussed",
    "repaired",
    "approved",
    "shipped",
    "tested",
)
THINGS = (
    "budget",
    "laptops",
    "roadmap",
    "firewall",
    "catering",
    "backups",
    "licences",
    "survey",
    "handbook",
    "printers",
)
PLACES = ("Lisbon", "Oslo", "Turin", "Graz", "Lyon", "Porto", "Bilbao", "Ghent", "Leeds", "Bremen")

chance = random.Random(1)


def name() -> str:
    return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4)).title()


def sentence() -> str:
    subject, deed, thing, place = map(chance.choice, (SUBJECTS, DEEDS, THINGS, PLACES))
    return f"The {name()} {subject} {deed} the {thing} with {name()} in {place}."


def question() -> str:
    subject, deed, thing, place = map(chance.choice, (SUBJECTS, DEEDS, THINGS, PLACES))
    return f"Which {subject} {deed} the {thing} in {place}?"
