"""The articles announced so far, so that a reply with an unknown one gets an error notification at once."""

from collections import defaultdict

from runner.scoring.ground_truth import GroundTruth


class AnnouncedArticles:
    """It advances through the log, so `position` must never decrease between calls."""

    def __init__(self, truth: GroundTruth) -> None:
        rows = truth.update_rows
        articles = truth.articles.ids[truth.item_keys[truth.item[rows]] % max(1, len(truth.articles))]
        self.publisher = truth.publisher.data
        self.pending_updates = [
            (truth.rows, 0),
            *zip(rows[::-1].tolist(), articles[::-1].tolist(), strict=True),
        ]
        self.announced: defaultdict[int, set[int]] = defaultdict(set)

    def contains_all(self, position: int, articles: list[int]) -> bool:
        while self.pending_updates[-1][0] < position:
            row, article = self.pending_updates.pop()
            self.announced[self.publisher[row]].add(article)
        return self.announced[self.publisher[position]].issuperset(articles)
