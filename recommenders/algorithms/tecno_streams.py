import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import exp, sqrt
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from recommenders.base import BaseConfig, Recommender, Request, VisitGap
from recommenders.memory import sort_by_score
from recommenders.parameters import about

# A cell's σ² starts at MAX_SCALE, and is clamped to this range.
MIN_SCALE, MAX_SCALE = 0.05, 0.25
K_MEANS_ITERATIONS = 2


class Cell(Struct, gc=False):
    profile: tuple[int, ...]
    created_at: int
    weight: float = 1.0
    """W: the decayed sum of the cell's activations."""
    spread: float = 2 * MAX_SCALE
    """D: the decayed sum of each activation times its squared distance."""
    scale: float = MAX_SCALE

    def get_distance(self, visit: frozenset[int]) -> float:
        return 1 - len(visit.intersection(self.profile)) / sqrt(len(self.profile) * len(visit))

    def get_activation(self, visit: frozenset[int]) -> float:
        if visit.isdisjoint(self.profile):
            return 0.0
        return exp(-(self.get_distance(visit) ** 2) / (2 * self.scale))

    def update(self, visit: frozenset[int], decay: float) -> float:
        self.weight *= decay
        self.spread *= decay
        if activation := self.get_activation(visit):
            self.weight += activation
            self.spread += activation * self.get_distance(visit) ** 2
            self.scale = min(max(self.spread / (2 * self.weight), MIN_SCALE), MAX_SCALE)
        return activation

    def get_stimulation(self) -> float:
        return self.weight / self.scale


class TecnoStreams(Recommender):
    """TECNO-Streams-style: a small immune network of visit profiles, which vote by their activation."""

    class Config(BaseConfig):
        visit_gap_s: VisitGap = 180.0
        cells: Annotated[int, about("Maximum cells in the network.", 2, 500, search=(30, 200))] = 150
        tau: Annotated[
            float, about("τ: the decay time constant, in visits.", 1, 100_000, search=(20, 2000))
        ] = 40.0
        min_activation: Annotated[
            float,
            about("w_min: a visit that activates no cell this much becomes one.", 0, 1, search=(0.1, 1)),
        ] = 0.375
        groups: Annotated[int, about("K: groups that compression forms.", 1, 50)] = 5
        compress_every: Annotated[int, about("Visits between compressions.", 1, 10_000)] = 10
        seed: Annotated[int, about("Seed of the random number generator.", 0, 2**32)] = 0

    def __init__(self, config: Config) -> None:
        self.config = config
        self.decay = exp(-1 / config.tau)
        self.random = random.Random(config.seed)
        self.cells: list[Cell] = []
        self.visit_count = 0

    def candidates(self, request: Request) -> Iterable[int]:
        query = frozenset(request.visit)
        votes: defaultdict[int, float] = defaultdict(float)
        for cell in self.cells:
            if activation := cell.get_activation(query):
                for article in cell.profile:
                    votes[article] += activation
        return sort_by_score(votes)

    def on_visit_end(self, visit: tuple[int, ...]) -> None:
        if len(visit) < 2:
            return  # A cell of one article could recommend only the article that activates it.
        self.visit_count += 1
        articles = frozenset(visit)
        activated = [
            cell for cell in self.cells if cell.update(articles, self.decay) >= self.config.min_activation
        ]
        if activated:
            self._clone_cell(activated, visit)
        else:
            self.cells.append(Cell(visit, self.visit_count))
        if len(self.cells) > self.config.cells:
            # New cells are evicted last, because they have had no time to be stimulated.
            cutoff = self.visit_count - self.config.cells // 3
            weakest = min(self.cells, key=lambda cell: (cell.created_at > cutoff, cell.get_stimulation()))
            self.cells.remove(weakest)
        if self.visit_count % self.config.compress_every == 0:
            self._compress_cells()

    def _clone_cell(self, activated: list[Cell], visit: tuple[int, ...]) -> None:
        """Clone one cell, sampled by stimulation. The clone has `visit` as profile and half the weight."""
        (parent,) = self.random.choices(activated, [cell.get_stimulation() for cell in activated])
        if all(set(cell.profile) != set(visit) for cell in activated):
            parent.weight /= 2
            parent.spread /= 2
            self.cells.append(replace(parent, profile=visit, created_at=self.visit_count))

    def _compress_cells(self) -> None:
        """Cluster the cells, and merge each into a cell of its cluster whose profile contains its own."""
        self.cells, groups = [], _cluster_cells(self.cells, self.config.groups, self.random)
        for group in groups:
            kept: list[Cell] = []
            for cell in sorted(group, key=lambda cell: -len(cell.profile)):
                is_subset_of = set(cell.profile).issubset
                if superset := next((other for other in kept if is_subset_of(other.profile)), None):
                    superset.weight += cell.weight
                    superset.spread += cell.spread
                else:
                    kept.append(cell)
            self.cells += kept


def _cluster_cells(cells: list[Cell], k: int, random: random.Random) -> list[list[Cell]]:
    """Run spherical k-means, which assigns a cell to the centre with the highest cosine."""
    groups = [[cell] for cell in random.sample(cells, min(k, len(cells)))]
    for _ in range(K_MEANS_ITERATIONS):
        centres = [
            Counter(article for cell in group for article in cell.profile) for group in groups if group
        ]
        norms = [sqrt(sum(count**2 for count in centre.values())) for centre in centres]
        groups = [[] for _ in centres]
        for cell in cells:
            cosines = [
                sum(map(centre.__getitem__, cell.profile)) / norm
                for centre, norm in zip(centres, norms, strict=True)
            ]
            groups[cosines.index(max(cosines))].append(cell)
    return groups
