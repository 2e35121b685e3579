"""Which examples each batch of an epoch has. All follows from the seed and the epoch's number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

#: Lengths that differ by less than about this share may swap places under `bucket`, so that each
#: epoch has other batches.
BUCKET_BLUR = 0.1
#: Tell apart the random numbers of one epoch.
FOR_BUCKETS, FOR_CROPS = 1, 2

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Schedule:
    """What all ranks of a run agree on."""

    examples: int
    size: int
    shuffle: bool
    bucket: bool
    seed: int
    ranks: int
    drop_last: bool

    @property
    def examples_of_rank(self) -> int:
        return (self.examples + (0 if self.drop_last else self.ranks - 1)) // self.ranks

    @property
    def batches(self) -> int:
        return (self.examples_of_rank + (0 if self.drop_last else self.size - 1)) // self.size

    def order(self, epoch: int, rank: int, lengths: Numbers) -> Numbers:
        """A rank's examples, one batch after another."""
        order = np.arange(self.examples)
        if self.shuffle:
            np.random.default_rng([self.seed, epoch]).shuffle(order)
        order = np.resize(order, self.examples_of_rank * self.ranks)
        if self.bucket:
            order = self._in_buckets(order, epoch, lengths)
        return order[rank :: self.ranks]

    def _in_buckets(self, order: Numbers, epoch: int, lengths: Numbers) -> Numbers:
        """In each step all ranks get like lengths, so that none waits for another."""
        step = self.size * self.ranks
        full = len(order) // step * step
        if not self.shuffle:
            kept = order[:full] if self.drop_last else order
            return kept[np.argsort(-lengths[kept], kind="stable")]
        # The last batch stays random, or `drop_last` would always drop the same examples.
        random = np.random.default_rng([self.seed, epoch, FOR_BUCKETS])
        blurred = lengths[order[:full]] * random.uniform(1, 1 + BUCKET_BLUR, full)
        steps = order[np.argsort(blurred, kind="stable")].reshape(-1, step)
        return np.concatenate([random.permutation(steps).reshape(-1), order[full:]])

    def crop_starts(self, epoch: int, latest: Numbers) -> Numbers:
        """Each from 0 to its `latest`. They do not depend on the order or on the ranks."""
        return np.random.default_rng([self.seed, epoch, FOR_CROPS]).integers(latest + 1)
