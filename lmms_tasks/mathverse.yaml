group: pulse_mathverse
task:
  - pulse_mathverse_text_dominant
  - pulse_mathverse_text_lite
  - pulse_mathverse_vision_intensive
  - pulse_mathverse_vision_dominant
  - pulse_mathverse_vision_only
  - pulse_mathverse_text_only
aggregate_metric_list:
  - {metric: accuracy, weight_by_size: true}
  - {metric: accuracy_macro, weight_by_size: false}
  - {metric: unanswered, weight_by_size: true}
  - {metric: truncated, weight_by_size: true}
  - {metric: failed, weight_by_size: true}
  - {metric: tokens, weight_by_size: true}
  - {metric: seconds, weight_by_size: true}
