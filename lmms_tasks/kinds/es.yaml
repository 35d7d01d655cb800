task: pulse_kinds_es
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.kinds.samples.kinds
test_split: test
metadata: {language: es, row_for_each_group: true}
