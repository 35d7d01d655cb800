task: pulse_visual_haystacks_multi_50
class: !function hf_pulse.harness.lmms_task.PulseTask
process_docs: !function lmms_tasks.haystacks.visual_haystacks
test_split: test
dataset_path: tsunghanwu/visual_haystacks
metadata: {needles: multi, size: 50}
