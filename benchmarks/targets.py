class Targets:
    """Prints figures, and fails at the end if any fell short."""

    def __init__(self) -> None:
        self._missed: list[str] = []

    def show(self, name: str, figure: float, target: str = "", is_met: bool = True) -> None:
        print(f"{name:<58} {figure:7.2f}  {target}{'' if is_met else '  MISSED'}", flush=True)
        self._missed += [] if is_met else [name]

    def at_least(self, name: str, figure: float, least: float) -> None:
        self.show(name, figure, f"at least {least}", figure >= least)

    def at_most(self, name: str, figure: float, most: float) -> None:
        self.show(name, figure, f"at most {most}", figure <= most)

    def finish(self) -> None:
        if self._missed:
            raise SystemExit(f"Missed: {'; '.join(self._missed)}")
