"""The vision tower in other runtimes, in float32 on one core. Needs `pip install onnx openvino`.

OMP_NUM_THREADS=1 python benchmarks/speed/tower.py
"""

import copy
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

import hf_pulse
from hf_pulse.inputs.files.photographs import photographs
from hf_pulse.models.devices.linear import speed_up
from hf_pulse.models.loading import DEFAULT_MODEL
from measuring import interleave, ratio


class Layers(torch.nn.Module):
    """The tower after its patch embedding, which is nearly all of its work."""

    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder

    def forward(self, patches):
        return self.encoder(patches).last_hidden_state


def runtimes(stock, patches, file):
    torch.onnx.export(stock, (patches,), file, input_names=["patches"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    compiled = openvino.compile_model(file, "CPU", {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"})
    speed_up(ours := copy.deepcopy(stock))
    return {
        "stock": lambda: stock(patches).numpy(),
        "hf-pulse": lambda: ours(patches).numpy(),
        "ONNX Runtime": lambda: session.run(None, {"patches": patches.numpy()})[0],
        "OpenVINO": lambda: compiled(patches.numpy())[0],
    }


def seconds(run):
    started = time.process_time()
    run()
    return time.process_time() - started


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    tower = AutoModelForImageTextToText.from_pretrained(DEFAULT_MODEL, dtype=torch.float32).model.vision_model
    picture = hf_pulse.load_image(next(iter(photographs().values())))
    pixels = AutoProcessor.from_pretrained(DEFAULT_MODEL, do_image_splitting=False).image_processor
    embedded = tower.embeddings.patch_embedding(pixels([picture], return_tensors="pt").pixel_values[0])
    with tempfile.TemporaryDirectory() as folder:
        runs = runtimes(Layers(tower.encoder).eval(), embedded.flatten(2).mT.contiguous(), Path(folder, "tower.onnx"))
        outputs = {name: run() for name, run in runs.items()}
        times = interleave({name: partial(seconds, run) for name, run in runs.items()}, 5)
    for name, its in times.items():
        error = np.linalg.norm(outputs[name] - outputs["stock"]) / np.linalg.norm(outputs["stock"])
        print(f"{name}: {np.median(its):.2f} s, {ratio(its, times['stock'])} of stock; relative error {error:.0e}")
