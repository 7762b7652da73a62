"""The growth benchmark: each row does one kind of work at two sizes, the second ten times the first.

Every file in this folder adds rows with `@row`. A row has a throwaway host of its own, on which its two sizes take
turns.
"""

import importlib
import pkgutil
from dataclasses import dataclass
from typing import Callable

from measure import Contender, Targets, race
from support.site import Site

FACTOR = 10
MOST = 12


@dataclass(frozen=True)
class Row:
    name: str
    small: int
    build: Callable[[Site, int], Contender]
    types: tuple[str, ...]
    systemd: bool

    def measure(self, new_site: Callable[[], Site], targets: Targets) -> None:
        few, many = (self.build(new_site(), count) for count in (self.small, FACTOR * self.small))
        few.name, many.name = f"{self.small:,}", f"{FACTOR * self.small:,}"
        race(f"Growth: {self.name}", [few, many])
        targets.show("time", many.milliseconds / few.milliseconds, "x", most=MOST)
        small, large = few.peak_mebibytes(), many.peak_mebibytes()
        targets.show(f"memory, {small:.0f} to {large:.0f} MiB", large / small, "x", most=MOST)


ROWS: dict[str, Row] = {}


def row(name: str, small: int, types: tuple[str, ...] = (), systemd: bool = False) -> Callable:
    """Registers a function that lays out `count` pieces of work in a site. `types` are the resource types that the
    row stands for, and `systemd` boots the host."""
    def register(build: Callable[[Site, int], Contender]) -> Callable[[Site, int], Contender]:
        assert name not in ROWS, name
        ROWS[name] = Row(name, small, build, types, systemd)
        return build
    return register


def applying(site: Site, *arguments: object, check: Callable[[], None],
             prepare: Callable[[], None] = lambda: None, rounds: int = 5) -> Contender:
    """`agent apply` with these arguments. `prepare` runs before each round, and `check` after it."""
    return Contender("", [site.agent, "apply", "--config", site.config, *arguments], prepare, check, rounds)


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
