import gc
import os

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # BLAS threads only slow down such small arrays.


@pytest.fixture(scope="session", autouse=True)
def _fast_startup(tmp_path_factory):
    """Freeze the loaded libraries for the garbage collector, and share one bytecode cache."""
    gc.freeze()
    gc.set_threshold(50_000)
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = str(tmp_path_factory.mktemp("bytecode"))


@pytest.fixture(params=["one block", "small blocks"])
def block_size(request, monkeypatch):
    """Run a test twice: as it is, and in blocks of a few rows with formats from a sample."""
    if request.param == "small blocks":
        monkeypatch.setattr("linfit.readers.table.BATCH_ROWS", 4)
        monkeypatch.setattr("linfit.readers.table.MAX_FULLY_SAMPLED_ROWS", 0)
    return request.param
