group: pulse_blink
task:
  - pulse_blink_art_style
  - pulse_blink_counting
  - pulse_blink_forensic_detection
  - pulse_blink_functional_correspondence
  - pulse_blink_iq_test
  - pulse_blink_jigsaw
  - pulse_blink_multi_view_reasoning
  - pulse_blink_object_localization
  - pulse_blink_relative_depth
  - pulse_blink_relative_reflectance
  - pulse_blink_semantic_correspondence
  - pulse_blink_spatial_relation
  - pulse_blink_visual_correspondence
  - pulse_blink_visual_similarity
aggregate_metric_list:
  - {metric: accuracy, weight_by_size: true}
  - {metric: accuracy_macro, weight_by_size: false}
  - {metric: unanswered, weight_by_size: true}
  - {metric: truncated, weight_by_size: true}
  - {metric: failed, weight_by_size: true}
  - {metric: tokens, weight_by_size: true}
  - {metric: seconds, weight_by_size: true}
