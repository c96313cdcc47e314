"""The process of one contender: it times the races that it is asked for, and pickles what it found."""

import importlib
import pickle
import sys
import time
import traceback
from collections import Counter
from multiprocessing.connection import Connection

from bench.race import Contender, SetUp

SECONDS_OF_REPEATS = 0.6
SECONDS_OF_A_LONG_JOB = 3.0


def measure(contender: Contender, *, once: bool = False) -> tuple[float, object]:
    ways = contender if isinstance(contender, list) else [contender]
    return min(
        (best_run(way, is_warm=at > 0, once=once) for at, way in enumerate(ways)), key=lambda run: run[0]
    )


def best_run(set_up: SetUp, *, is_warm: bool, once: bool = False) -> tuple[float, object]:
    """The best time of several runs. A first run that warms up counts only if nothing beats it."""
    job = set_up()
    times: list[float] = []
    spent = 0.0
    while (len(times) + is_warm < 3 or spent < SECONDS_OF_REPEATS) and (
        len(times) + is_warm < 2 or spent < SECONDS_OF_A_LONG_JOB
    ):
        answer = None  # so that freeing the last answer is not timed
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
        spent += times[-1] if len(times) > 1 or times[0] > SECONDS_OF_REPEATS else 0
        if once:
            break
    return min(times), answer() if callable(answer) else answer


def main(suite: str, name: str, descriptor: str) -> None:
    races = {race.title: race for race in importlib.import_module(f"bench.suites.{suite}").RACES}
    # A contender that stands in several races is timed once.
    uses = Counter(id(race.contenders.get(name)) for race in races.values())
    known: dict[int, tuple[float, object]] = {}
    parent = Connection(int(descriptor))
    while title := parent.recv():
        try:
            contender = races[title].contenders[name]
            outcome = known.get(id(contender)) or measure(contender, once=name in races[title].far_behind)
            if uses[id(contender)] > 1:
                known[id(contender)] = outcome
        except ImportError as error:
            outcome = f"not installed ({error.name})"
        except Exception as error:
            traceback.print_exc()
            outcome = f"failed ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
        parent.send_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
