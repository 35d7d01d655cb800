"""PulseFocus inside your own `generate` call: python examples/pulse_focus.py [MODEL]"""

import sys
from pathlib import Path

import skimage.data
from transformers import AutoModelForImageTextToText, AutoProcessor

import hf_pulse
from hf_pulse import PlanFocusStoppingCriteria, PulseFocusConfig, PulseFocusLogitsProcessor

name = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolVLM-500M-Instruct"
processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32", attn_implementation="pulse_gated")

images = [{"type": "image", "path": Path(skimage.data.data_dir, file)} for file in ("coffee.png", "chelsea.png")]
messages = [{"role": "user", "content": [*images, {"type": "text", "text": "Which image shows a cat?"}]}]

config = PulseFocusConfig.measured()  # PulseFocusConfig() is the paper's, for a larger model
inputs = hf_pulse.prepare_inputs(processor, messages, config).to(model.device)
pulse = PulseFocusLogitsProcessor(model, processor, inputs, config, max_new_tokens=400)
output = model.generate(
    **inputs, logits_processor=[pulse], stopping_criteria=[PlanFocusStoppingCriteria(pulse)], max_new_tokens=400
)
(result,) = pulse.results(output)
for block in result.blocks:
    print(block.kind, block.images, block.text)
print("Answer:", result.answer)
