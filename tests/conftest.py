import made
import pytest
from hypothesis import settings

from clickwise.data import write_steps

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=80)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def feature_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CLICKWISE_CACHE", str(folder))
    return folder / "features"


@pytest.fixture(scope="session")
def smolvlm(tmp_path_factory):
    import tiny

    return tiny.save(tiny.smolvlm, tmp_path_factory.mktemp("smolvlm"))


@pytest.fixture(scope="session")
def qwen(tmp_path_factory):
    import tiny

    return tiny.save(tiny.qwen, tmp_path_factory.mktemp("qwen"))


@pytest.fixture(params=["smolvlm", "qwen"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def data(tmp_path):
    write_steps(made.dataset(), tmp_path / "steps.jsonl")
    return tmp_path / "steps.jsonl"
