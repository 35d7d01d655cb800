group: pulse_visual_haystacks
task:
  - pulse_visual_haystacks_single_oracle
  - pulse_visual_haystacks_single_2
  - pulse_visual_haystacks_single_3
  - pulse_visual_haystacks_single_5
  - pulse_visual_haystacks_single_10
  - pulse_visual_haystacks_single_20
  - pulse_visual_haystacks_single_50
  - pulse_visual_haystacks_single_100
  - pulse_visual_haystacks_multi_oracle
  - pulse_visual_haystacks_multi_5
  - pulse_visual_haystacks_multi_10
  - pulse_visual_haystacks_multi_20
  - pulse_visual_haystacks_multi_50
  - pulse_visual_haystacks_multi_100
aggregate_metric_list:
  - {metric: accuracy, weight_by_size: true}
  - {metric: accuracy_macro, weight_by_size: false}
  - {metric: unanswered, weight_by_size: true}
  - {metric: truncated, weight_by_size: true}
  - {metric: failed, weight_by_size: true}
  - {metric: tokens, weight_by_size: true}
  - {metric: seconds, weight_by_size: true}
