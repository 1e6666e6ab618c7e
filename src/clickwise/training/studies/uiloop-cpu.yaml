# UILoop's ablations, on the bundled screens.
data: [demo:train_forms]
val: demo:val_forms
tests:
  screens: [demo:test_forms, demo:test, demo:test_more]
start:
  extends: sft-small
  adapter_optimizer: adamw
  dialect: uiloop
  prompt: "{instruction}"
  max_reply_tokens: 96
  epochs: 2
  steps_per_screenshot: null
  label_spread: 0.015
  draw_points: false
settings:
  adapter_optimizer: muon
  epochs: 0.0362  # 10 training steps
  batch_size: 8
  steps_per_screenshot: 4
  warmup_steps: 2
  final_learning_rate_share: 0.1
learning_rates: [1.0e-4, 3.0e-4]
baseline: uiloop
recipes:
  uiloop: {}
  no-locate: {extends: uiloop, reward_options.use_locate: false}
  no-lingualize: {extends: uiloop, reward_options.use_lingualize: false}
  no-leverage: {extends: uiloop, reward_options.use_leverage: false}
