"""S-ATM beside `cot` on MathVision testmini, and the entropy of the tokens that the merge changed.

python benchmarks/satm_mathvision.py   (set HF_PULSE_DATA for a local copy)
"""

import random
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from hf_pulse import ImageCache, Trace
from hf_pulse.evaluation.comparison import compare
from hf_pulse.evaluation.runner import Runner
from hf_pulse.evaluation.runs import read_runs
from hf_pulse.evaluation.tables import to_markdown
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from lmms_tasks.benchmarks import mathvision

JOURNAL = "runs/mathvision"

if __name__ == "__main__":
    samples = random.Random(0).sample(mathvision({"dataset_path": "MathLLMs/MathVision", "test_split": "testmini"}), 32)
    backend, records = Backend(*load_for_command(DEFAULT_MODEL), ImageCache()), {}
    for method, fields in {"cot": {}, "satm": {"caption_budget": 64}}.items():
        runner = Runner(backend, configure(method, fields), JOURNAL, trace=True, options={"max_new_tokens": 128})
        records[method] = runner.run(samples)
    print(to_markdown(compare(read_runs([JOURNAL]))).partition("\n\n| subtask")[0])
    merges = [Trace.load(Path(JOURNAL, record.trace)).merge for record in records["satm"]]
    entropy, changed = (np.concatenate([getattr(merge, name) for merge in merges]) for name in ("entropy", "changed"))
    print(f"Changed: {changed.sum()} tokens, mean entropy {entropy[changed].mean():.2f} nats")
    print(f"Unchanged: {(~changed).sum()} tokens, mean entropy {entropy[~changed].mean():.2f} nats")
    print(f"Mann-Whitney p = {mannwhitneyu(entropy[changed], entropy[~changed]).pvalue:.2g}")
