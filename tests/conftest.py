import os

import pytest
from hypothesis import settings

# Results repeat for one thread count, and the test processes share the cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("TIPC_RESULTS", None)

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


def _caller(main, capfd):
    from support import Call

    def call(*words, code=0):
        capfd.readouterr()
        try:
            returned = main([str(word) for word in words])
        except SystemExit as stop:
            returned = stop.code
        result = Call(*capfd.readouterr())
        assert returned == code, result.out + result.err
        return result

    return call


@pytest.fixture
def rscan(capfd):
    """Call the command line in this process, and assert its exit code."""
    from rscan.cli import main

    return _caller(main, capfd)


@pytest.fixture
def harness(capfd):
    from harness.cli import main

    return _caller(main, capfd)


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """A config for a tiny model, with 22 rendered strings of digits to train and evaluate on."""
    from support import write_tiny_config

    return write_tiny_config(tmp_path_factory.mktemp("digits"))
