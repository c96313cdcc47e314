import argparse
import dataclasses
import importlib
import json
import os
import pkgutil
import re
import sys

from bench import report, runner, suites
from bench.race import OUTPUT


def save(suite: str, rows: list[report.Row]) -> None:
    """Keeps each race's last row."""
    path = OUTPUT / "results" / f"{suite}.json"
    known = {row["title"]: row for row in json.loads(path.read_text())} if path.exists() else {}
    known |= {row.title: dataclasses.asdict(row) for row in rows}
    path.write_text(json.dumps(list(known.values())))


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(names)}")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the races with such a title")
    parser.add_argument("--only", nargs="+", metavar="CONTENDER")
    parser.add_argument("--prepare", action="store_true", help="make the inputs, and time nothing")
    options = parser.parse_args()

    os.environ.update(runner.QUIET)
    (OUTPUT / "results").mkdir(parents=True, exist_ok=True)
    failed = False
    print(report.HEADER)
    for suite in options.suites or names:
        races = importlib.import_module(f"bench.suites.{suite}").RACES
        races = [race for race in races if re.search(options.k, race.title)]
        for race in races:
            race.prepare()
        if options.prepare:
            continue
        contenders = options.only or dict.fromkeys(name for race in races for name in race.contenders)
        outcomes = {name: runner.run_contender(suite, name, races) for name in contenders}
        rows = [
            report.judge(race, {name: of[race.title] for name, of in outcomes.items() if race.title in of})
            for race in races
        ]
        print(*(row.markdown() for row in rows), sep="\n", flush=True)
        failed |= any("volley" in row.set_aside for row in rows)
        if not options.only:
            save(suite, rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
