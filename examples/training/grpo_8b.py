"""GRPO with the gate on InternVL3.5-8B. It has been run only on a tiny random model, never at this size.

    accelerate launch examples/training/grpo_8b.py --questions train.jsonl --output_dir grpo

Each line of the file is {"question": "...", "images": ["a.jpg", "b.jpg"], "choices": ["...", "..."], "answer": "B"}.
Any field of TRL's `GRPOConfig` is an option, and `--resume_from_checkpoint FOLDER` resumes.
"""

from datasets import load_dataset
from peft import LoraConfig
from transformers import AutoModelForImageTextToText, AutoProcessor, HfArgumentParser
from trl import GRPOConfig

from hf_pulse import PulseFocusConfig, is_correct
from hf_pulse.teaching import PulseGRPOTrainer


def correct(pulse_results, answer, choices, **_):
    return [float(is_correct(one.answer, *rest)) for one, *rest in zip(pulse_results, answer, choices, strict=True)]


def looked(pulse_results, **_):
    """A small bonus for a reply that says what it sees in some image."""
    return [0.1 * any(block.kind == "focus" and bool(block.text) for block in one.blocks) for one in pulse_results]


parser = HfArgumentParser(GRPOConfig)
parser.add_argument("--model", default="OpenGVLab/InternVL3_5-8B-HF")
parser.add_argument("--questions", required=True)
parser.set_defaults(
    learning_rate=1e-5, per_device_train_batch_size=4, gradient_accumulation_steps=4, max_completion_length=1024
)
arguments, own = parser.parse_args_into_dataclasses()

rows = load_dataset("json", data_files=own.questions, split="train")
rows = rows.map(lambda row: {"prompt": [{"role": "user", "content": row["question"]}]})
processor = AutoProcessor.from_pretrained(own.model)
processor.image_processor.max_patches = 4  # tiles an image, which bounds the prompt's length

trainer = PulseGRPOTrainer(
    model=AutoModelForImageTextToText.from_pretrained(own.model, dtype="bfloat16" if arguments.bf16 else "float32"),
    processing_class=processor,
    reward_funcs=[correct, looked],
    args=arguments,
    train_dataset=rows,
    peft_config=LoraConfig(r=16, lora_alpha=32, target_modules=r".*language_model.*_proj"),
    pulse_config=PulseFocusConfig(gate_strength=2.0),
)
trainer.train(resume_from_checkpoint=arguments.resume_from_checkpoint)
trainer.save_model()
