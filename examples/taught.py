"""PulseFocus as published, on a model that was taught the format: python examples/taught.py"""

from pathlib import Path

import skimage.data
from peft import PeftModel
from transformers import AutoModelForImageTextToText, AutoProcessor

import hf_pulse
from hf_pulse import PlanFocusStoppingCriteria, PulseFocusConfig, PulseFocusLogitsProcessor

name, adapter = "HuggingFaceTB/SmolVLM-256M-Instruct", Path(__file__).parent / "adapter"
processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32", attn_implementation="pulse_gated")
model = PeftModel.from_pretrained(model, adapter)

files = ("coffee.png", "chelsea.png", "motorcycle_left.png")
images = [{"type": "image", "path": Path(skimage.data.data_dir, file)} for file in files]
messages = [{"role": "user", "content": [*images, {"type": "text", "text": "Which image shows a cat?"}]}]

config = PulseFocusConfig.load(adapter / "pulse_config.json")
inputs = hf_pulse.prepare_inputs(processor, messages, config).to(model.device)
pulse = PulseFocusLogitsProcessor(model, processor, inputs, config)
output = model.generate(
    **inputs, logits_processor=[pulse], stopping_criteria=[PlanFocusStoppingCriteria(pulse)], max_new_tokens=400
)
(result,) = pulse.results(output)
print(result.text, "\nAnswer:", result.answer)
