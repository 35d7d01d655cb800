"""Inside other people's machinery: pipelines, PEFT, accelerate, and unusual checkpoints."""

import json

import peft
import pytest
import torch
import transformers as tf

import hf_pulse
import reference
import tiny
from hf_pulse.generation.attention.function import gated_attention
from hf_pulse.models.loading import load_model, set_images
from hf_pulse.models.passes.steering import KEYWORD, Steering
from running import QUICK, SHORT, by_processor, by_strategy, prepared, row_logits


def assert_exact(model, processor, plain=None):
    inputs = prepared(processor)
    for run in (by_processor, by_strategy):
        output, (result,) = run(model, processor, inputs)
        expected = reference.gated_logits(plain or model, processor, inputs, tiny.pictures(3), result.token_ids, 2.0)
        torch.testing.assert_close(row_logits(output, 0, result), expected, atol=1e-4, rtol=0)


def test_in_a_pipeline(vlm):
    model, processor = vlm
    pipe = tf.pipeline("image-text-to-text", model=model, processor=processor, device="cpu")
    messages, inputs = tiny.chat(tiny.pictures(3)), prepared(processor)
    pulse = hf_pulse.PulseFocusLogitsProcessor(model, processor, inputs, SHORT)
    options = {"logits_processor": [pulse], "max_new_tokens": 300, "do_sample": False}
    (piped,) = pipe(
        text=hf_pulse.prepare_messages(messages, SHORT),
        generate_kwargs=options,
        return_full_text=False,
        clean_up_tokenization_spaces=False,
    )
    pulse.close()
    assert piped["generated_text"] == by_processor(model, processor, inputs)[1][0].text
    satm, options = (
        hf_pulse.SATM(processor, messages, captions=["a", "b", "c"]),
        {"max_new_tokens": 6, "do_sample": False},
    )
    (piped,) = pipe(text=messages, generate_kwargs={"custom_generate": satm, **options}, return_tensors=True)
    assert (
        piped["generated_token_ids"].tolist()
        == model.generate(**tiny.plain_inputs(processor, [messages]), custom_generate=satm, **options)[0].tolist()
    )


@pytest.mark.parametrize("task_type", [None, "CAUSAL_LM"])
def test_with_a_peft_adapter(task_type):
    model, processor = tiny.build("qwen3_vl")
    wrapped = peft.get_peft_model(
        model, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, task_type=task_type)
    )
    assert_exact(wrapped, processor, model)
    scores = hf_pulse.rank_images(wrapped, processor, tiny.pictures(2), "Which?")
    with wrapped.disable_adapter():
        assert hf_pulse.rank_images(wrapped, processor, tiny.pictures(2), "Which?") == pytest.approx(
            hf_pulse.rank_images(*tiny.shared("qwen3_vl"), tiny.pictures(2), "Which?"), abs=1e-5
        )
        assert hf_pulse.rank_images(wrapped, processor, tiny.pictures(2), "Which?") != scores


def test_with_layers_offloaded_to_disk(saved, tmp_path):
    whole, processor = tiny.shared("internvl")
    places = {f"model.{name}": "cpu" for name in ("vision_tower", "multi_modal_projector")} | {"lm_head": "cpu"}
    places |= {
        f"model.language_model.{name}": "cpu" for name in ("embed_tokens", "norm", "rotary_emb", "layers.0", "layers.2")
    }
    places |= {f"model.language_model.layers.{layer}": "disk" for layer in (1, 3)}
    model, _ = load_model(
        saved("internvl"), device_map=places, offload_folder=tmp_path, attn_implementation="pulse_gated"
    )
    assert any(weight.is_meta for weight in model.parameters())
    assert_exact(model, processor, whole)
    for method in ("satm", "scan", "pulse_grounded", "delimiter_scaling"):
        ours, plain = (
            hf_pulse.ask(one, processor, tiny.pictures(2), "Which?", method, trace=True, **QUICK[method])
            for one in (model, whole)
        )
        assert ours.token_ids == plain.token_ids


def test_the_bias_takes_the_dtype_and_device_of_each_layer():
    """As with 4-bit weights, whose dtype is not the activations', and with layers on several devices."""
    steering, layer = Steering(5, torch.zeros(1, 1, 1, 5)), type("Layer", (), {"layer_idx": 0})
    for device, dtype in [("cpu", torch.bfloat16), ("meta", torch.float16)]:
        query, key = (torch.ones(1, heads, length, 8, device=device, dtype=dtype) for heads, length in ((4, 1), (2, 5)))
        output, _ = gated_attention(
            layer, query, key, key, torch.ones(1, 1, 1, 5, dtype=torch.bool), **{KEYWORD: steering}
        )
        assert (output.device.type, output.dtype) == (device, dtype)
    assert [(mask.device.type, mask.dtype) for _, mask in steering.masks.values()] == [
        ("cpu", torch.bfloat16),
        ("meta", torch.float16),
    ]


def test_qwen3_vl_mixture_of_experts():
    assert_exact(*tiny.build("qwen3_vl_moe"))


def test_a_remote_code_internvl_gets_the_name_of_its_twin(tmp_path):
    (folder := tmp_path / "InternVL3_5-8B").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "internvl_chat", "auto_map": {"AutoModel": "x.Y"}}))
    with pytest.raises(ValueError, match="InternVL3_5-8B-HF"):
        load_model(str(folder))


@pytest.mark.parametrize(
    ("name", "settings", "tokens"),
    [
        ("internvl", {"max_patches": 1}, 4),
        ("qwen3_vl", {"max_pixels": 128}, 2),
        ("idefics3", {"do_image_splitting": False}, 4),
        ("idefics3", {"longest_edge": 16}, 4),
    ],
)
def test_resolution_and_tiling_settings_reach_the_prompt(saved, name, settings, tokens):
    def visual_tokens(chosen):
        model, processor = load_model(saved(name))
        set_images(processor, chosen)
        result = hf_pulse.ask(model, processor, tiny.pictures(1), "?", "direct", trace=True, max_new_tokens=1)
        return result.trace.visual_tokens[0]

    assert visual_tokens({}) > visual_tokens(settings) == tokens
    with pytest.raises(ValueError, match="has no setting"):
        visual_tokens({"max_pixels" if name != "qwen3_vl" else "longest_patch": 1})
