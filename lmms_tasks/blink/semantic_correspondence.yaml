task: pulse_blink_semantic_correspondence
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.blink
test_split: val
dataset_path: BLINK-Benchmark/BLINK
dataset_name: Semantic_Correspondence
