task: pulse_mathvision
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.mathvision
test_split: testmini
dataset_path: MathLLMs/MathVision
generation_kwargs: {max_new_tokens: 16384}
