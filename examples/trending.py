from typing import Annotated

from newsarena import BaseConfig, Recommender, about
from recommenders.memory import FadingCounts


class Trending(Recommender):
    class Config(BaseConfig):
        half_life_s: Annotated[float, about("A read's half-life.", 1, 1e6, search=(60, 3600))] = 600

    def __init__(self, config):
        self.reads = FadingCounts(config.max_articles, config.half_life_s)

    def on_read(self, read):
        self.reads.add(read.article, read.time)

    def candidates(self, request):
        return self.reads
