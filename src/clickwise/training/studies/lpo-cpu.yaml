# LPO's table, on the bundled screens.
data: [demo:train, demo:train_forms]
val: demo:val
tests:
  screens: [demo:test, demo:test_forms]
start: {extends: sft-small, epochs: 1, label_spread: 0, draw_points: false}
settings: {epochs: 0.1, validate_every: 12, warmup_steps: 5, final_learning_rate_share: 0.1}
learning_rates: [2.0e-5, 1.0e-4]
baseline: start
target: 0.75
recipes:
  sft: {extends: sft}
  exact-match: {extends: exact-match}
  ui-r1: {extends: ui-r1, group_size: 8}
  gui-r1: {extends: gui-r1, group_size: 8}
  infigui-r1: {extends: infigui-r1}
  lpo: {extends: lpo}
  lpo-no-window: {extends: lpo, reward_options.use_window: false}
  lpo-no-location: {extends: lpo, reward_options.use_location: false}
  default: {extends: default}
