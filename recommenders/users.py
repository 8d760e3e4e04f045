"""The latest reads and the open visits of one publisher's most recently active users."""

from collections import OrderedDict
from collections.abc import Callable
from math import inf

from msgspec import Struct

from recommenders.base import BaseConfig, Context, Read, Request

# This exceeds the one visit that a view can open, but is small enough that a clock jump causes no pause.
MAX_VISITS_ENDED_PER_VIEW = 3


class User(Struct, gc=False):
    id: int
    history: tuple[int, ...] = ()
    visit: tuple[int, ...] = ()
    seen_at: float = -inf
    last_visit_time: float | None = None

    def make_request(self, article: int, now: float, context: Context) -> Request:
        return Request(self.id, article, now, self.history, self.visit, self.last_visit_time, context)


class Users:
    def __init__(self, config: BaseConfig, on_visit_end: Callable[[tuple[int, ...]], None]) -> None:
        self.config = config
        self.on_visit_end = on_visit_end
        self.active: OrderedDict[int, User] = OrderedDict()
        self.inactive: OrderedDict[int, User] = OrderedDict()

    def record_activity(self, user_id: int, now: float) -> User:
        """Return the user and mark them active. `user_id` 0 (unknown) gives a new `User` on every call."""
        idle_before = now - self.config.visit_gap_s
        for _ in range(MAX_VISITS_ENDED_PER_VIEW):
            oldest = next(iter(self.active.values()), None)
            if oldest is None or oldest.seen_at >= idle_before:
                break
            self.end_visit(oldest)
        if not user_id:
            return User(0)
        user = self.active.get(user_id) or self.inactive.get(user_id) or self._create_user(user_id)
        if user.seen_at < idle_before:
            self.end_visit(user)
        self.inactive.pop(user_id, None)
        self.active[user.id] = user
        self.active.move_to_end(user_id)
        user.seen_at = now
        return user

    def _create_user(self, user_id: int) -> User:
        if len(self.active) + len(self.inactive) >= self.config.max_users:
            if not self.inactive:
                self.end_visit(next(iter(self.active.values())))
            self.inactive.popitem(last=False)
        return User(user_id)

    def record_read(self, user: User, article: int, now: float, context: Context) -> Read | None:
        """Append `article` to the user's history. Return `None` if it repeats the last article."""
        history, visit = user.history, user.visit
        if history and history[-1] == article:
            user.visit = visit or history[-1:]
            return None
        previous_state = history, visit
        if article in history:
            history = tuple(other for other in history if other != article)
            visit = tuple(other for other in visit if other != article)
        user.history = (*history, article)[-self.config.max_reads :]
        user.visit = (*visit, article)[-self.config.max_reads :]
        return Read(user.id, article, now, *previous_state, user.make_request(article, now, context))

    def end_visit(self, user: User) -> None:
        if self.active.pop(user.id, None):
            self.inactive[user.id] = user
            if user.visit:
                self.on_visit_end(user.visit)
            user.visit, user.last_visit_time = (), user.seen_at
