import numpy  # noqa: F401  `threadpool_limits` affects only libraries that are already loaded.
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="package")
def limit_blas_threads():
    """Use one BLAS thread, as a served agent does."""
    with threadpool_limits(1):
        yield
