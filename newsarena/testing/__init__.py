"""Tests for a `Recommender` of your own. They need pytest and Hypothesis, which the extra `test` installs."""

import pytest

# pytest explains a failed assertion only in modules that it rewrites, and rewrites them on import.
pytest.register_assert_rewrite("newsarena.testing.contract")

from newsarena.testing.contract import Contract  # noqa: E402
from newsarena.testing.site import Site  # noqa: E402

__all__ = ["Contract", "Site"]
