"""Turns outcomes into the rows of one table."""

from dataclasses import dataclass

from bench.race import Race
from bench.runner import Outcome

NEAR_THE_FLOOR = 1.3
HEADER = (
    "| Job | Volley | Spark | Fastest peer | Floor | Ratio (goal) | Set aside |\n"
    "| --- | ---: | ---: | --- | ---: | --- | --- |"
)


@dataclass
class Row:
    title: str
    seconds: dict[str, float]
    set_aside: dict[str, str]
    goals: dict[str, float]

    @property
    def fastest_peer(self) -> str | None:
        peers = [name for name in self.seconds if name not in ("volley", "floor")]
        return min(peers, key=self.seconds.__getitem__, default=None)

    def ratio(self, peer: str) -> float | None:
        name = self.fastest_peer if peer == "fastest" else peer
        if name not in self.seconds or "volley" not in self.seconds:
            return None
        return self.seconds[name] / self.seconds["volley"]

    def verdict(self, peer: str, goal: float) -> str:
        ratio = self.ratio(peer)
        if ratio is None:
            return f"{peer}: not timed"
        text = f"{ratio:.1f}x {peer} ({goal:g}x)"
        if ratio >= goal:
            return text
        if peer == "fastest" and self.seconds["volley"] <= NEAR_THE_FLOOR * self.seconds.get("floor", 0):
            return f"{text}, near the floor"
        return f"{text}, **short**"

    def markdown(self) -> str:
        peer = self.fastest_peer
        cells = [
            self.title,
            duration(self.seconds.get("volley")),
            duration(self.seconds.get("spark")),
            f"{peer} {duration(self.seconds[peer])}" if peer else "",
            duration(self.seconds.get("floor")),
            "; ".join(self.verdict(*goal) for goal in self.goals.items()),
            "; ".join(
                f"{name}: {why.split(':')[0] + ')' if why.startswith('failed (') else why}"
                for name, why in self.set_aside.items()
            ),
        ]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.0009995 else f"{seconds * 1e6:.3g} µs"


def judge(race: Race, outcomes: dict[str, Outcome]) -> Row:
    row = Row(race.title, {}, {}, race.goals)
    finished = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
    row.set_aside = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
    peers = [name for name in race.contenders if name in finished and name not in ("volley", "floor")]
    for name, (seconds, answer) in finished.items():
        agree = race.agree if name == "volley" else race.peer_agrees or race.agree
        if name == "floor" or not peers or agree(answer, finished[peers[0]][1]):
            row.seconds[name] = seconds
        else:
            row.set_aside[name] = f"its answer is not {peers[0]}'s"
    return row
