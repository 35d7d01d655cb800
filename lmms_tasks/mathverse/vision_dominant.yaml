task: pulse_mathverse_vision_dominant
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.mathverse
test_split: testmini
dataset_path: AI4Math/MathVerse
dataset_name: testmini
metadata: {problem_version: Vision Dominant}
generation_kwargs: {max_new_tokens: 16384}
