"""Measure the Shapley estimators on recorded games. Run it from the repository's root; it uses one thread.

errors  error, coverage and the stopping rule
times   the estimators' own time
large   games of over 20 and over 60 regions, made of several recorded ones side by side
"""

import argparse
import math
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.estimators.contenders import METHODS, SHAP, SHAPLEIG, ours
from benchmarks.estimators.games import SolvedGame, read_games, side_by_side
from benchmarks.estimators.plots import save_plots
from benchmarks.estimators.runs import Cache, Contender, measure
from benchmarks.estimators.scores import Results, grouped
from benchmarks.estimators.tables import print_large, print_results, print_times

FOLDERS = {"held-out": Path("benchmarks/games"), "tuning": Path("tests/data/games")}
TIMED_BUDGET = 256


def errors(contenders: Sequence[Contender], games: Sequence[SolvedGame], cache: Cache, deadline: float) -> Results:
    runs = [run for contender in contenders for run in cache.runs(contender, games, deadline)]
    wanted = len(games) * sum(len(contender.budgets) * contender.seeds for contender in contenders)
    if len(runs) < wanted:
        sys.exit(f"Time is up after {len(runs)} of {wanted} runs on these games. Run the command again to go on.")
    return grouped(runs)


def times(contenders: Sequence[Contender], games: Sequence[SolvedGame]) -> None:
    adaptive, largest = ours("adaptive", 1), _sums(games, 6)[0]
    timed = {"adaptive": games, SHAP: games, SHAPLEIG: games[:1]}
    runs = {
        f"{each.name}, {TIMED_BUDGET} evaluations": [measure(each, game, TIMED_BUDGET, 0) for game in timed[each.name]]
        for each in contenders
        if each.name in timed
    }
    runs[f"adaptive, {largest.players} regions, default rule"] = [measure(adaptive, largest, None, 0)]
    print_times(runs)


def large(games: Sequence[SolvedGame]) -> None:
    settings = [(ours("priority", 1), 1024), (ours("adaptive", 1), 1024), (ours("adaptive", 1), None)]
    print_large(
        ([game.players for game in sums], [measure(contender, game, budget, 0) for game in sums])
        for sums in (_sums(games, 2), _sums(games, 6)[:1])
        for contender, budget in settings
    )


def _sums(games: Sequence[SolvedGame], parts: int) -> list[SolvedGame]:
    """Large games of this many parts each, with no part in common."""
    count = len(games) // parts
    return [side_by_side(games[first::count][:parts]) for first in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["errors", "times", "large"])
    parser.add_argument("--games", choices=FOLDERS, nargs="+", default=list(FOLDERS), help="default: both sets")
    parser.add_argument("--peers", action="store_true", help="add shap and shapiq; see requirements.txt")
    parser.add_argument("--seeds", type=int, default=5, help="shap gets twice as many, and ShaplEIG one")
    parser.add_argument("--cache", type=Path, help="errors: a file that keeps finished runs, to resume from")
    parser.add_argument("--seconds", type=float, default=math.inf, help="errors: start no run after this long")
    parser.add_argument("--plots", type=Path, help="errors: a folder for the plots")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds

    contenders = [ours(method, arguments.seeds) for method in METHODS]
    if arguments.peers:
        from benchmarks.estimators.peers import peers

        warnings.simplefilter("ignore")  # the peers warn of small budgets and jitter on most runs
        contenders += peers(arguments.seeds)
    threadpool_limits(1)
    sets = {name: read_games(FOLDERS[name]) for name in arguments.games}
    games = [game for each in sets.values() for game in each]
    if arguments.what == "times":
        times(contenders, games)
    elif arguments.what == "large":
        large(games)
    else:
        cache = Cache(arguments.cache)
        results = {
            f"{len(each)} {name} games": errors(contenders, each, cache, deadline) for name, each in sets.items()
        }
        for title, result in results.items():
            print(f"## {title}\n")
            print_results(result)
        if arguments.plots:
            save_plots(results, arguments.plots)


if __name__ == "__main__":
    main()
