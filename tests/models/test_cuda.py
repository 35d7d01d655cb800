"""The family matrix, batches, CUDA graphs, `check` and `teach` on a GPU. To try them without one, see `device`."""

import pytest
import torch
import transformers as tf

import hf_pulse
import pupils
import tiny
from hf_pulse import Check, Plan
from hf_pulse.checking.findings import examine, faults
from hf_pulse.cli.main import main
from hf_pulse.models.backend import Backend
from running import SHORT, UNEVEN, by_processor, by_strategy

pytestmark = pytest.mark.cuda


@pytest.fixture
def full_precision(monkeypatch):
    """By default cuDNN rounds a convolution's float32 inputs to ten bits. `check` has to switch that off itself."""
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_every_method_is_exact_on_the_device(name, device):
    model, processor = tiny.build(name, "sdpa")
    assert not faults(examine(Backend(model.to(device), processor), 32))


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_a_batch_on_the_device_gives_the_values_of_single_pictures_on_the_cpu(name, device, full_precision):
    model, processor = tiny.build(name, "sdpa")
    plan = Plan("each", ["Red?", Check("How many?", "count", compare=">=", bound=0)], value="Name?")
    options = {"plan": plan, "config": {"focus_budget": 3, "threshold": -99.0}}
    alone = hf_pulse.ask(model, processor, tiny.pictures(6), "?", batch_size=1, **options)
    together = hf_pulse.ask(model.to(device), processor, tiny.pictures(6), "?", **options)
    assert together.evidence == [pytest.approx(values, abs=1e-3) for values in alone.evidence]


@pytest.mark.parametrize("run", [by_processor, by_strategy])
def test_the_gate_gives_the_same_logits_from_a_static_cache_and_cuda_graphs(run, device):
    model, processor = tiny.build("qwen3_vl")
    inputs = hf_pulse.prepare_inputs(processor, UNEVEN, SHORT).to(device)
    eager, _ = run(model.to(device), processor, inputs)
    graphs = tf.CompileConfig(mode="reduce-overhead")
    compiled, _ = run(model, processor, inputs, cache_implementation="static", compile_config=graphs)
    assert torch.equal(compiled.sequences, eager.sequences)
    torch.testing.assert_close(torch.stack(compiled.logits), torch.stack(eager.logits), atol=1e-3, rtol=0)


def test_check_passes_in_the_devices_own_precision(saved, device):
    assert main(["check", saved("qwen3_vl"), "--device", device]) == 0


def test_teach_writes_an_adapter_that_ask_can_use(saved, device, tmp_path, monkeypatch):
    photos, adapter = pupils.write_album(tmp_path / "photos", monkeypatch), str(tmp_path / "adapter")
    placement = ["--model", saved("idefics3"), "--device", device]
    assert main(["teach", str(tmp_path / "photos"), "--output", adapter, "--steps", "2", *placement]) == 0
    result = hf_pulse.load(adapter=adapter, device=device).ask(photos[:2], "Which shows a cat?", max_new_tokens=80)
    assert result.text.endswith("</answer>")
