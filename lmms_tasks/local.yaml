task: pulse_local
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.offline.local
test_split: test
