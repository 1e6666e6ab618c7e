"""How sure a difference between two methods is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_DRAWS = 2000


def paired_interval(
    ours: ArrayLike, theirs: ArrayLike, clusters: Sequence[str]
) -> tuple[float, float]:
    """95% of the mean difference, by a bootstrap over both seeds and clusters of steps.

    Scores are [seeds, steps], and either side may have just one row. Steps on one screenshot
    tend to be right or wrong together, so they are drawn together.
    """
    differences = np.asarray(ours, float) - np.asarray(theirs, float)
    _, cluster, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    sums = np.stack([np.bincount(cluster, row) for row in differences])  # [seeds, clusters]
    chance, means = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        seeds, drawn = (chance.choice(np.arange(count), count) for count in sums.shape)
        means.append(sums[np.ix_(seeds, drawn)].sum() / len(seeds) / sizes[drawn].sum())
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
