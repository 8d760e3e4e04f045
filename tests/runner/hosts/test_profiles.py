import pytest

from runner.errors import InputError
from runner.hosts import PROFILES, Hardware, can_provide, create_host, load_backends, parse_hardware
from tests.runner.hosts.helpers import KNOWN_COMMAND


@pytest.mark.parametrize(
    ("text", "hardware"),
    [
        ("small", PROFILES["small"]),
        ("cores=1,memory=512MB", Hardware(cores=1, memory_mb=512)),
        (" Cores = 2, Memory = 1.5 GiB, ", Hardware(cores=2, memory_mb=1536)),
        ("memory=300,cpu_share=25%", Hardware(memory_mb=300, cpu_share=0.25)),
        ("memory=2g,cpu_share=0.5", Hardware(memory_mb=2048, cpu_share=0.5)),
        (
            "Small,backend=vagrant,packages=default-jre-headless g++",
            Hardware(cores=1, memory_mb=512, backend="vagrant", packages=("default-jre-headless", "g++")),
        ),
    ],
)
def test_a_profile_is_a_name_or_settings_or_both(text, hardware):
    assert parse_hardware(text) == hardware


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("huge", "name one of tiny, small, large"),
        ("ram=1GB", "cores=1,memory=512MB"),
        ("cores=0", "from 1 to 256"),
        ("cores=0.5", "integer"),
        ("cores", "integer"),
        ("small,memory=1GB,memory=2GB", r"memory is given more than once \('1gb', '2gb'\)"),
        ("memory=512KB", "such as 512MB"),
        ("memory=1MB", "from 16MB"),
        ("memory=" + "9" * 400, "from 16MB"),
        ("cpu_share=nan", "10% to 100%"),
        ("cpu_share=50", "10% to 100%"),
        ("packages=a;reboot", "Debian packages"),
        ("packages=--force-yes", "Debian packages"),
    ],
)
def test_an_invalid_profile_is_rejected_with_the_allowed_values(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_hardware(text)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("cores=256", "cores=256 exceeds"),
        ("memory=1TB", "memory=1048576MB exceeds"),
        ("backend=cloud", "use sandbox or vagrant"),
        ("backend=vagrant,memory=128MB", "use backend=sandbox"),
        ("packages=hello", "backend=vagrant"),
    ],
)
def test_an_unsupported_profile_is_rejected_with_the_fix(text, expected_message):
    assert not can_provide(parse_hardware(text))
    with pytest.raises(InputError, match=expected_message):
        create_host(KNOWN_COMMAND, parse_hardware(text))


def test_a_machine_without_vagrant_provides_a_sandbox_but_no_vm(monkeypatch):
    monkeypatch.setenv("PATH", "")
    provided = {name: can_provide(Hardware(cores=1, backend=name)) for name in load_backends()}
    assert provided == {"sandbox": True, "vagrant": False}
