"""The ordinal mixed model beside R's ordinal::clmm, on the same ratings in one run.

    python benchmarks/ordinal_model.py [RATINGS.csv ...] [--sparse 200x300]

It needs Rscript with the ordinal package. Each time is the CPU time of one fit with its standard errors.
--sparse adds a simulated study of participants x items in which each rates 8 items under 4 conditions.
"""

import argparse
import io
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.ordinal import fit_ordinal
from analysis.simulation import Design
from study.score_model import Population

DEFAULT = Path(__file__).parent.parent / "tests/data/ratings/latin-2x2/ratings.csv"
R = """
suppressMessages(library(ordinal))
d <- read.csv(file("stdin"), stringsAsFactors = TRUE)
d$score <- ordered(d$score)
seconds <- sum(system.time(m <- clmm(score ~ condition + (1|participant) + (1|item) + (1|participant:condition)
                                     + (1|item:condition), data = d))[c("user.self", "sys.self")])
write.csv(cbind(coef(summary(m))[names(m$beta), 1:2, drop = FALSE], seconds))
"""


def compare(ratings):
    conditions = sorted(set(ratings["condition"]))
    numbered = ratings.assign(condition=[f"c{conditions.index(name):02}" for name in ratings["condition"]])
    done = subprocess.run(["Rscript", "-e", R], input=numbered.to_csv(), text=True, stdout=subprocess.PIPE, check=True)
    theirs = pd.read_csv(io.StringIO(done.stdout), index_col=0).to_numpy()
    with threadpool_limits(1):
        started = time.process_time()
        model = fit_ordinal(ratings, conditions)
        seconds = time.process_time() - started
    gap = np.abs(np.array([model.contrast(conditions[0], name) for name in conditions[1:]]) - theirs[:, :2]).max(axis=0)
    return f"{theirs[0, 2]:.2f} s | {seconds:.3f} s | {theirs[0, 2] / seconds:.0f}x | {gap[0]:.0e} | {gap[1]:.0e}"


def simulate_sparse_study(size):
    design = Design.latin_square(*map(int, size.split("x")), 4, each=8)
    scores = design.draw_scores(Population(effects=(0, 0.7, 0, 0)), 1, np.random.default_rng(0))
    return design.table(scores[:, 0], f"sparse {size}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", type=Path, default=[DEFAULT])
    parser.add_argument("--sparse", action="append", default=[], metavar="SIZE")
    options = parser.parse_args()
    print(f"| criterion | ratings | clmm | xaistudy | ratio | gap in log odds | gap in SE |\n|{'---|' * 7}")
    for table in [*map(pd.read_csv, options.tables), *map(simulate_sparse_study, options.sparse)]:
        for name, ratings in table.groupby("criterion"):
            print(f"| {name} | {len(ratings):,} | {compare(ratings)} |", flush=True)


if __name__ == "__main__":
    main()
