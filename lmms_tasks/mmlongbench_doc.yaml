task: pulse_mmlongbench_doc
class: !function hf_pulse.harness.lmms_task.MMLongBenchTask
process_docs: !function lmms_tasks.documents.mmlongbench_doc
test_split: test
metadata: {row_for_each_group: true}
