"""Everything through every interface, at four sizes, ranked by its distance from a peer or from one sort.

    make sweep SWEEP="--sizes 100 10000 -k WORDS --show 15"

Each line gives our time and its ratio to the peer's (under 1 is faster), or to `np.sort` of as many floats.
"""

import argparse
import sys
import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from benchmarks.harness import TRUERATE, WORK, Command, best_time, duration
from benchmarks.sweep_cases import Rows


def start_up():
    bare = best_time(Command(sys.executable, "-c", "import numpy, polars"))
    table = WORK / "sweep-100.csv"
    commands = {
        "--help": [],
        "metrics": [],
        "calculator": ["-o", WORK / "calculator.html"],
        "rules": [table, "--target", "y"],
        "crossval": [table, "--target", "y", "--model", "logistic"],
    }
    for command, arguments in commands.items():
        seconds = best_time(Command(TRUERATE, command, *arguments))
        print(
            f"truerate {command:12} {duration(seconds):>8} {seconds / bare:5.2f}× importing NumPy and Polars"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 1_000_000, 10_000_000])
    parser.add_argument("-k", default="", help="Time only the cases whose name has these words.")
    parser.add_argument("--show", type=int, default=15, help="How many of the worst to list.")
    parser.add_argument(
        "--peer-rows", type=int, default=1_000_000, help="Peers are slow, so they stop at this size."
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UndefinedMetricWarning)
    seconds = {}
    for size in arguments.sizes:
        rows = Rows(size)
        sort, lines = best_time(partial(np.sort, rows.score)), {"scikit-learn": [], "sorts": []}
        for name, ours, peer in rows.cases():
            if arguments.k in name:
                seconds[name, size] = own = best_time(ours, 0.1, 2)
                has_peer = peer and size <= arguments.peer_rows
                against, unit = (best_time(peer, 0.1, 2), "scikit-learn") if has_peer else (sort, "sorts")
                lines[unit].append((own / against, name, own))
        for unit, of_unit in lines.items():
            print(f"\n{size:,} rows, the worst of {len(of_unit)} against {unit}")
            for ratio, name, own in sorted(of_unit, reverse=True)[: arguments.show]:
                print(f"{name:50} {duration(own):>9} {ratio:10.2f}×", flush=True)
    growth = [
        (own / seconds[name, size // 10], name, size)
        for (name, size), own in seconds.items()
        if (name, size // 10) in seconds
    ]
    print("\nThe steepest growth with ten times the rows")
    for ratio, name, size in sorted(growth, reverse=True)[: arguments.show]:
        print(f"{name:50} {duration(seconds[name, size]):>9} {ratio:10.1f}×")
    if not arguments.k and 100 in arguments.sizes:
        start_up()


if __name__ == "__main__":
    main()
