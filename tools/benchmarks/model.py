"""What a benchmark's results are made of, and how they are judged against their targets."""
import enum
import math
import statistics
from dataclasses import dataclass, field


class Runtime(enum.Enum):
    NATIVE = "native"
    BARROW = "barrow"
    PEER = "peer"  # Go for a workload, and its own tuned form for a server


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
    times_peer: float | None = None
    at_most: float | None = None

    def times_better_than(self, rival: Runtime) -> float | None:
        return self.times_native if rival is Runtime.NATIVE else self.times_peer


@dataclass
class Result:
    """One figure of one row. A failed run's sample is NaN, and one failure spoils the median."""

    row: str
    figure: Figure
    peer: str
    samples: dict[Runtime, list[float]] = field(default_factory=dict)

    def median(self, runtime: Runtime) -> float | None:
        samples = self.samples.get(runtime)
        if not samples:
            return None
        return math.nan if any(map(math.isnan, samples)) else statistics.median(samples)

    def paired_ratios(self, rival: Runtime) -> list[float]:
        """How many times better barrow is in each round in which both have a figure."""
        pairs = zip(self.samples.get(Runtime.BARROW, []), self.samples.get(rival, []))
        return [ours / theirs if self.figure.higher_is_better else theirs / ours
                for ours, theirs in pairs if ours > 0 and theirs > 0]

    def ratio(self, rival: Runtime) -> float | None:
        ratios = self.paired_ratios(rival)
        return statistics.median(ratios) if ratios else None

    def quartiles(self, rival: Runtime) -> tuple[float, float] | None:
        ratios = self.paired_ratios(rival)
        if len(ratios) < 3:
            return None
        low, _, high = statistics.quantiles(ratios, method="inclusive")
        return low, high

    def verdict(self) -> str:
        """Whether barrow meets the targets: yes, NO, noise if a target lies between the quartiles,
        or nothing where there is no target, or not all of them could be judged."""
        ours = self.median(Runtime.BARROW)
        if ours is None:
            return ""
        if math.isnan(ours):
            return "NO"
        verdicts = []
        if self.figure.at_most is not None:
            verdicts.append("yes" if ours <= self.figure.at_most else "NO")
        for rival in Runtime.NATIVE, Runtime.PEER:
            target, ratio = self.figure.times_better_than(rival), self.ratio(rival)
            if target is None:
                continue
            if ratio is None:
                verdicts.append("")
                continue
            low, high = self.quartiles(rival) or (ratio, ratio)
            verdicts.append("yes" if low >= target else "NO" if high < target else "noise")
        return min(verdicts, key=["NO", "", "noise", "yes"].index, default="")
