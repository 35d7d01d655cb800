"""Checkpoints and adapters as fine-tuning leaves them."""

import copy
import json
import shutil
from pathlib import Path

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file

import hf_pulse
import tiny
from hf_pulse import PulseFocusConfig
from hf_pulse.methods.table import METHODS
from hf_pulse.models.loading import image_settings, load_for_command, load_model, set_images
from running import QUICK, SHORT, UNEVEN, by_processor, by_strategy, prepared

RELEASED = Path(__file__).parents[1] / "formats/adapter-1"


def without_cache(model):
    model = copy.deepcopy(model)
    model.generation_config.use_cache = model.config.get_text_config().use_cache = False
    return model


@pytest.mark.parametrize("run", [by_processor, by_strategy])
def test_use_cache_false_gives_the_same_logits_from_one_token_a_pass(family, run):
    model, processor = family
    tuned, inputs, fed = without_cache(model), hf_pulse.prepare_inputs(processor, UNEVEN, SHORT), []
    tuned.register_forward_pre_hook(lambda _, __, given: fed.append(given["input_ids"].shape[1]), with_kwargs=True)
    output, expected = run(tuned, processor, inputs)[0], run(model, processor, inputs)[0]
    torch.testing.assert_close(output.logits, expected.logits, atol=1e-4, rtol=0)
    assert max(fed[2:]) < inputs["input_ids"].shape[1]
    assert tuned.generation_config.use_cache is False


@pytest.mark.parametrize("method", METHODS)
def test_use_cache_false_changes_no_method(vlm, method):
    tuned, asked = without_cache(vlm[0]), (vlm[1], tiny.pictures(2), "What differs?", method)
    result, expected = (hf_pulse.ask(model, *asked, trace=True, **QUICK[method]) for model in (tuned, vlm[0]))
    assert result.token_ids == expected.token_ids
    assert tuned.generation_config.use_cache is False


def test_use_cache_false_with_satm_and_a_recorder(vlm):
    (model, processor), chat = vlm, tiny.chat(tiny.pictures(2))
    tuned, inputs = without_cache(model), tiny.plain_inputs(processor, [chat])
    satm = hf_pulse.SATM(processor, chat, hf_pulse.SATMConfig(caption_budget=2))
    assert torch.equal(*(one.generate(**inputs, custom_generate=satm, max_new_tokens=4) for one in (tuned, model)))
    with hf_pulse.AttentionRecorder(tuned, processor, inputs) as recorder:
        output = tuned.generate(**inputs, max_new_tokens=4)
    assert (recorder.traces(output)[0].mass.shape, tuned.generation_config.use_cache) == ((4, 2), False)


def adapter_in(folder, checkpoint, config):
    """Saves a random adapter, and returns the model as PEFT runs it."""
    adapted = peft.get_peft_model(load_model(checkpoint, dtype="float32")[0], config)
    torch.manual_seed(0)
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data.normal_(0, 0.2)
    adapted.save_pretrained(folder)
    return adapted.eval()


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["lm_head", "embed_tokens", "q_proj"]},
        {"target_modules": ["embed_tokens"], "ensure_weight_tying": True},
        {"target_modules": ["lm_head"], "use_dora": True},
        {"target_modules": ["q_proj"], "modules_to_save": ["lm_head"]},
    ],
    ids=str,
)
def test_an_adapter_on_tied_weights_gives_the_logits_of_peft(saved, tmp_path, options):
    plain, processor = load_model(saved("gemma3"))
    assert plain.lm_head.weight is plain.get_input_embeddings().weight
    adapted, inputs = adapter_in(tmp_path, saved("gemma3"), peft.LoraConfig(**options)), prepared(processor, 1)
    model, _ = load_model(saved("gemma3"), dtype="float32", adapter=tmp_path)
    torch.testing.assert_close(model(**inputs).logits, adapted(**inputs).logits, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "config",
    [
        peft.LoraConfig(target_modules=["q_proj"], alora_invocation_tokens=[5], task_type="CAUSAL_LM"),
        peft.PromptTuningConfig(
            task_type="CAUSAL_LM", num_virtual_tokens=2, token_dim=64, num_layers=4, num_attention_heads=4
        ),
    ],
    ids=["alora", "prompt"],
)
def test_an_adapter_that_cannot_be_merged_says_so(saved, tmp_path, config):
    adapter_in(tmp_path, saved("gemma3"), config)
    with pytest.raises(ValueError, match="cannot be merged") as raised:
        load_model(saved("gemma3"), adapter=tmp_path)
    assert "does not fit" not in str(raised.value)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (lambda keys: {key.replace("text_model", "lm"): one for key, one in keys.items()}, "older transformers.*lm"),
        (lambda keys: dict(list(keys.items())[1:]), "lacks the key"),
        (lambda keys: keys | {"base_model.model.gone.lora_A.weight": torch.ones(1)}, "no layer takes.*gone"),
        (lambda keys: {key: one[:1, :1].clone() for key, one in keys.items()}, "(?s)size mismatch"),
    ],
)
def test_weights_that_find_no_place_are_named(saved, tmp_path, changed, cause):
    adapter_in(tmp_path, saved("idefics3"), peft.LoraConfig(target_modules=["q_proj"]))
    save_file(changed(load_file(path := tmp_path / "adapter_model.safetensors")), path)
    with pytest.raises(ValueError, match=cause) as raised:
        load_model(saved("idefics3"), adapter=tmp_path)
    assert "was made for" not in str(raised.value)


@pytest.fixture
def taught(saved, tmp_path):
    """An adapter for the tiny Idefics3 in the form of release 0.3, which saved no image settings."""
    example = json.loads((RELEASED / "adapter_config.json").read_text())
    layers = example["target_modules"].replace("(10|", "(1|")
    config = peft.LoraConfig(target_modules=layers, r=example["r"], lora_alpha=example["lora_alpha"])
    adapted = adapter_in(tmp_path, saved("idefics3"), config)
    shutil.copy(RELEASED / "pulse_config.json", tmp_path)
    return tmp_path, adapted


def test_a_taught_adapter_brings_its_image_settings_on_any_device(saved, taught):
    assert load_model(saved("idefics3"))[1].image_processor.do_image_splitting
    assert not load_model(saved("idefics3"), adapter=taught[0])[1].image_processor.do_image_splitting
    settings = {"longest_edge": 16, "do_image_splitting": True}
    (taught[0] / "image_settings.json").write_text(json.dumps(settings))
    assert image_settings(load_for_command(saved("idefics3"), "cpu", adapter=taught[0])[1]) == settings


@pytest.mark.filterwarnings("ignore:the adapter was taught")
@pytest.mark.parametrize("by_peft", [False, True])
def test_a_setting_that_an_adapter_was_not_taught_with_is_named(saved, taught, by_peft):
    model, processor = load_model(saved("idefics3"), adapter=taught[0], attn_implementation="pulse_gated")
    model = taught[1] if by_peft else model
    model.set_attn_implementation("pulse_gated")

    def named(config):
        notes = by_strategy(model, processor, prepared(processor, 1, config), config)[1][0].notes
        return [note.split()[5] for note in notes if note.startswith("the adapter was taught")]

    assert named(SHORT.replace(taught=True)) == []
    assert named(SHORT) == ["taught=True,"]
    set_images(processor, {"do_image_splitting": True})
    assert named(SHORT.replace(taught=True)) == ["do_image_splitting=False,"]
    with pytest.warns(UserWarning, match="pulse_config.json"):
        hf_pulse.PulseFocusLogitsProcessor(model, processor, prepared(processor), PulseFocusConfig())
