# UILoop's ablations, on the bundled screens.
data: [demo:train_forms]
val: demo:val_forms
tests:
  screens: [demo:test_forms, demo:test]
start: {extends: sft-small, dialect: uiloop, max_reply_tokens: 96, epochs: 2, label_spread: 0.015}
settings: {epochs: 0.15, validate_every: 7, warmup_steps: 5, final_learning_rate_share: 0.1}
learning_rates: [2.0e-5, 1.0e-4]
target: 0.85
baseline: uiloop
recipes:
  uiloop: {extends: uiloop}
  no-locate: {extends: uiloop, reward_options.use_locate: false}
  no-lingualize: {extends: uiloop, reward_options.use_lingualize: false}
  no-leverage: {extends: uiloop, reward_options.use_leverage: false}
