"""S-ATM as a `custom_generate` strategy, streamed: python examples/satm.py [MODEL]"""

import sys

import skimage.data
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor, TextStreamer

import hf_pulse

name = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolVLM-500M-Instruct"
processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32")

image = {"type": "image", "image": Image.fromarray(skimage.data.coffee())}
messages = [{"role": "user", "content": [image, {"type": "text", "text": "What lies beside the cup, and why?"}]}]
inputs = processor.apply_chat_template(
    messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
)

streamer = TextStreamer(processor.tokenizer, skip_prompt=True, skip_special_tokens=True)
strategy = hf_pulse.SATM(processor, messages, hf_pulse.SATMConfig(caption_budget=48), streamer=streamer)
(result,) = strategy.results(model.generate(**inputs, custom_generate=strategy, max_new_tokens=48))
print("Caption:", result.captions[0])
print(f"The merge changed {sum(result.merge.changed)} of {len(result.token_ids)} top tokens.")
