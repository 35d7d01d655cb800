task: pulse_mathvista
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.mathvista
test_split: testmini
dataset_path: AI4Math/MathVista
generation_kwargs: {max_new_tokens: 16384}
