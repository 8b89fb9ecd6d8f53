"""What a benchmark's results are made of, and how they are judged against their targets."""
import enum
import math
import statistics
from dataclasses import dataclass, field


class Runtime(enum.Enum):
    NATIVE = "native"
    BARROW = "barrow"
    GO = "Go"


class Failed(Exception):
    """A run gave no figures. That is a result too: kernel threads run out."""


class Unavailable(Exception):
    """This machine lacks something that a row needs."""


@dataclass(frozen=True)
class Figure:
    """One number that a run yields, and barrow's targets for it."""

    unit: str
    higher_is_better: bool = False
    times_native: float | None = None
    times_go: float | None = None
    at_most: float | None = None

    def times_better_than(self, rival: Runtime) -> float | None:
        return self.times_native if rival is Runtime.NATIVE else self.times_go


@dataclass
class Result:
    """One figure of one row. A failed run's sample is NaN, and one failure spoils the median."""

    row: str
    figure: Figure
    samples: dict[Runtime, list[float]] = field(default_factory=dict)

    def median(self, runtime: Runtime) -> float | None:
        samples = self.samples.get(runtime)
        if not samples:
            return None
        return math.nan if any(map(math.isnan, samples)) else statistics.median(samples)

    def ratio(self, rival: Runtime) -> float | None:
        """How many times better barrow is, where both have a figure."""
        ours, theirs = self.median(Runtime.BARROW), self.median(rival)
        if ours is None or theirs is None or not (ours > 0 and theirs > 0):
            return None
        return ours / theirs if self.figure.higher_is_better else theirs / ours

    def meets_targets(self) -> bool | None:
        """None where there is no target, or not all of them could be judged."""
        ours = self.median(Runtime.BARROW)
        if ours is None:
            return None
        if math.isnan(ours):
            return False
        verdicts: list[bool | None] = []
        if self.figure.at_most is not None:
            verdicts.append(ours <= self.figure.at_most)
        for rival in Runtime.NATIVE, Runtime.GO:
            target, ratio = self.figure.times_better_than(rival), self.ratio(rival)
            if target is not None:
                verdicts.append(None if ratio is None else ratio >= target)
        if False in verdicts:
            return False
        return True if verdicts and None not in verdicts else None
