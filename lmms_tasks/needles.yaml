task: pulse_needles
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.offline.needles
test_split: test
