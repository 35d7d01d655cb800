"""The precision and the linear layers that a model is given on a CPU."""

import copy

import pytest
import torch
import transformers
from packaging.version import Version
from torch import nn

import tiny
from hf_pulse.models.devices.attention import attend_head_by_head
from hf_pulse.models.devices.cpu import has_int8
from hf_pulse.models.devices.linear import Int8Linear, OneDnnLinear, quantise, speed_up
from hf_pulse.models.loading import pick_dtype
from hf_pulse.models.weights import weights_digest

CPU = torch.device("cpu")


@pytest.fixture
def layers():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(512, 512), nn.Linear(512, 8))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize(
    ("native", "allowed", "expected"),
    [
        (True, "", torch.bfloat16),
        (True, "avx512_core_amx", torch.bfloat16),
        (True, "AVX2", torch.float32),
        (False, "", torch.float32),
    ],
)
def test_bfloat16_is_the_default_only_in_hardware(native, allowed, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native}, raising=False)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", allowed)
    assert (pick_dtype(CPU), pick_dtype(CPU, "float32")) == (expected, torch.float32)
    with pytest.raises(ValueError, match="VNNI"):
        pick_dtype(CPU, "int8")


def test_a_cpu_without_avx512_keeps_the_stock_layers(layers, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True}, raising=False)
    speed_up(layers)
    assert [type(layer) for layer in layers] == [nn.Linear, nn.Linear]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_the_faster_layer_changes_no_result_and_still_trains(layers, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True}, raising=False)
    speed_up(fast := copy.deepcopy(layers))
    assert ([type(layer) for layer in fast], weights_digest(fast)) == (
        [OneDnnLinear, nn.Linear],
        weights_digest(layers),
    )
    for rows in (torch.randn(1, 1, 512), torch.randn(2, 9, 512)[:, 2:], torch.randn(600, 512)):
        with torch.no_grad():
            torch.testing.assert_close(fast(rows), layers(rows))
    fast(torch.randn(8, 512)).sum().backward()
    assert fast[0].weight.grad.any()


@pytest.mark.skipif(not has_int8(), reason="this CPU has no VNNI")
def test_int8_keeps_small_channels_beside_a_large_one_and_rows_apart(layers):
    rows = torch.randn(2, 3, 512)
    rows[..., 7], rows[0, 0], layers[0].weight.data[:, 7] = 100, 0, 0
    quantise(rounded := copy.deepcopy(layers))
    assert [type(layer) for layer in rounded] == [Int8Linear, nn.Linear]
    assert weights_digest(rounded) != weights_digest(layers)
    exact, found = layers[0](rows), rounded[0](rows)
    assert (found - exact).norm() / exact.norm() < 0.1  # without the rotation it is over 0.2
    torch.testing.assert_close(rounded[0](rows[1, 2]), found[1, 2])


def test_a_tower_that_attends_head_by_head_gives_the_stock_features(monkeypatch):
    model, processor = tiny.build("idefics3", "sdpa")
    pixels = processor.image_processor([[tiny.picture(1)]], return_tensors="pt")["pixel_values"][0]
    tower, settings = model.model.vision_model, model.config.to_dict()
    with torch.no_grad():
        exact = tower(pixels).last_hidden_state
        stock = copy.deepcopy(tower).bfloat16()(pixels.bfloat16()).last_hidden_state.float()
        attend_head_by_head(model)
        assert model.config.to_dict() == settings
        assert torch.equal(tower(pixels).last_hidden_state, exact)
        if Version(transformers.__version__) >= Version("5.27"):  # a tower that is given a mask keeps the fused kernel
            monkeypatch.delattr(nn.functional, "scaled_dot_product_attention")
        found = tower.bfloat16()(pixels.bfloat16()).last_hidden_state
    assert (found - stock).norm() / stock.norm() < 0.02
