from collections import defaultdict

from newsarena import Recommender
from recommenders.memory import FadingCounts


class Regional(Recommender):
    def __init__(self, config):
        self.reads = defaultdict(lambda: FadingCounts(max_size=100, half_life_s=1800))

    def on_read(self, read):
        self.reads[read.context.region].add(read.article, read.time)

    def candidates(self, request):
        return self.reads[request.context.region]
