task: pulse_kinds
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.kinds.samples.kinds
test_split: test
metadata: {language: en, row_for_each_group: true}
