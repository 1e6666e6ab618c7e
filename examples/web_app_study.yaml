# Three rows of lpo-cpu, on what `collect --out train.jsonl --held-out test.jsonl` wrote.
data: [train.jsonl]
tests:
  held-out-pages: [test.jsonl]
start: {extends: sft-small, epochs: 2}
settings:
  adapter_optimizer: muon
  learning_rate: 1.0e-4
  epochs: 0.11
  batch_size: 8
  steps_per_screenshot: 4
  warmup_steps: 4
  final_learning_rate_share: 0.1
recipes:
  default: {}
  sft: {learning_rate: 3.0e-4, epochs: 0.35, batch_size: 16, label_spread: 0.003, draw_points: true}
  lpo: {}
