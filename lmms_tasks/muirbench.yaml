task: pulse_muirbench
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.benchmarks.muirbench
test_split: test
dataset_path: MUIRBENCH/MUIRBENCH
