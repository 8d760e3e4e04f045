from pathlib import Path

import pytest

from newsarena.testing import Contract, Site
from recommenders import config
from recommenders.base import BaseConfig
from recommenders.parameters import get_parameters

PAGE = Path(__file__).parents[2] / "docs" / "recommenders.md"


def format_table_row(parameter):
    default = f"{parameter.default:g}" if parameter.type is float else str(parameter.default).lower()
    return f"| `{parameter.name}` | {default} | {parameter.allowed} | {parameter.description} |"


@pytest.mark.parametrize("name", config.NAMES)
def test_the_page_documents_every_parameter(name):
    shared, section = PAGE.read_text().split("\n## From")[0], PAGE.read_text().split(f"### {name}\n")[1]
    for parameter in get_parameters(config.load_algorithm_class(name).Config):
        assert parameter.description.endswith(".")
        assert parameter.type not in (int, float) or parameter.low <= parameter.default <= parameter.high
        assert format_table_row(parameter) in (
            shared if parameter in get_parameters(BaseConfig) else section.split("\n##")[0]
        )


class TestTheExampleInTheGuide(Contract):
    algorithm = PAGE.parents[1] / "examples" / "trending.py"

    def test_old_reads_fade(self):
        site = self.make_site(fallback=False)
        for user, article, seconds in (1, 10, 0), (2, 10, 0), (3, 20, 700):
            site.read(user, article, at=seconds)
        assert site.request(at=700) == [20, 10]


def test_the_example_in_the_readme_ranks_by_region():
    site = Site(PAGE.parents[1] / "examples" / "regional.py", fallback=False)
    site.read(1, 10, region=1)
    site.read(2, 20, region=2)
    assert [site.request(region=region) for region in (1, 2)] == [[10], [20]]
