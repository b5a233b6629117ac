from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Space:
    """Whose data a turn may touch. Stores are opened on one and can reach no other."""

    key: str

    @classmethod
    def of_person(cls, person_id: str) -> Self:
        return cls(f"person-{person_id}")
