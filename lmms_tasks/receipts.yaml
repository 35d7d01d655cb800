task: pulse_receipts
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.documents.receipts
test_split: test
metadata: {row_for_each_group: true}
