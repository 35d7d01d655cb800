import gc
import os
from pathlib import Path

import pytest
import torch
from PIL import ImageFile
from transformers.utils import import_utils

import hf_pulse  # noqa: F401
import tiny
from hf_pulse.cli.main import build_parser

os.environ["HF_PULSE_ENCODER"] = "none"  # or else a large folder would download the real one
os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_VNNI"  # the commands then choose float32 on every CPU
if tiny.OLD:  # `Trainer` would import the venv's datasets, which needs a newer hub than this transformers allows
    import_utils._datasets_available = False  # noqa: SLF001
if HAS_CUDA := torch.cuda.is_available():
    torch.cuda.init()  # before any test hides the GPU
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["OMP_NUM_THREADS"] = "1"  # for the programs that tests start, too
    torch.set_num_threads(1)


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, metavar="N", help="run only every Nth test")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    build_parser()  # imports every command now; one first imported during a test would keep that test's stand-ins
    step = config.getoption("every")
    config.hook.pytest_deselected(items=[item for place, item in enumerate(items) if place % step])
    items[:] = items[::step]
    gc.freeze()  # lmms-eval collects after each run, and would walk all that is imported


@pytest.fixture(autouse=True)
def strict_pillow():
    """Importing lmms-eval, as some tests do, changes this for the whole process."""
    ImageFile.LOAD_TRUNCATED_IMAGES = False


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """The commands keep a cache on disk, which must not be the user's."""
    monkeypatch.setenv("HF_PULSE_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def device(request, monkeypatch):
    """Only a test that is marked `cuda` sees a GPU. HF_PULSE_TEST_DEVICE runs those tests on another device."""
    if request.node.get_closest_marker("cuda") is None:
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # for the programs that it starts
        return "cpu"
    if (name := os.environ.get("HF_PULSE_TEST_DEVICE", "cuda")) == "cuda" and not HAS_CUDA:
        pytest.skip("there is no GPU")
    return name


@pytest.fixture(params=tiny.FAMILIES)
def family(request):
    """(model, processor) of each family in turn."""
    return tiny.shared(request.param)


@pytest.fixture
def vlm():
    return tiny.shared("internvl")


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Saves a tiny model of a family, and returns its folder."""

    def save(name):
        folder = tmp_path_factory.getbasetemp() / f"model-{name}"
        if not folder.exists():
            for part in tiny.build(name, "sdpa"):
                part.save_pretrained(folder)
        return str(folder)

    return save


@pytest.fixture(scope="session")
def saved_encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    for part in tiny.siglip():
        part.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def encoder(saved_encoder, monkeypatch):
    """Large folders are ranked, by a tiny SigLIP."""
    monkeypatch.setenv("HF_PULSE_ENCODER", saved_encoder)


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("HF_PULSE_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set HF_PULSE_PUBLIC_DATA to a folder with the BLINK and MathVision files")
    return folder
