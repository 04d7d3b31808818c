"""How often the 95% intervals of correlations and alpha hold the true value, in simulated studies of 14 participants.

    python benchmarks/interval_coverage.py [--runs 500]

The correlation is with a measure of the item that has no bearing on the scores, so its true value is 0. The true
alpha is its mean over all runs. A study that gets no interval is not counted.
"""

import argparse

import numpy as np

from analysis.agreement import agreement
from analysis.correlations import correlate
from analysis.simulation import Design
from study.score_model import Population


def coverage(intervals, truth):
    low, high = np.transpose([interval for interval in intervals if interval])
    return f"{((low <= truth) & (truth <= high)).mean():.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=500)
    runs, generator = parser.parse_args().runs, np.random.default_rng(0)
    print("| items | Pearson | Spearman | ordinal alpha |\n|---|---|---|---|")
    for items in 10, 40:
        design = Design.latin_square(14, items, 2)
        tables = [design.table(scores, "detail") for scores in design.draw_scores(Population(), runs, generator).T]
        found = [correlate(each.assign(bleu=generator.random(items)[design.item]), "bleu") for each in tables]
        alphas = [agreement(each) for each in tables]
        row = [
            coverage([each.pearson_ci for each in found], 0),
            coverage([each.spearman_ci for each in found], 0),
            coverage([each.ordinal_ci for each in alphas], np.mean([each.ordinal for each in alphas])),
        ]
        print(f"| {items} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
