task: pulse_blink_spatial_relation
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.blink
test_split: val
dataset_path: BLINK-Benchmark/BLINK
dataset_name: Spatial_Relation
