task: pulse_mathverse_text_only
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.mathverse
test_split: testmini_text_only
dataset_path: AI4Math/MathVerse
dataset_name: testmini_text_only
metadata: {problem_version: Text Only}
generation_kwargs: {max_new_tokens: 16384}
