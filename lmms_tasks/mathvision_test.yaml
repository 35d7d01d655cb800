task: pulse_mathvision_test
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.mathvision
test_split: test
dataset_path: MathLLMs/MathVision
generation_kwargs: {max_new_tokens: 16384}
