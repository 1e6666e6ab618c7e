# LPO's table. The paper starts from Ovis2 8B: give a conversion of it with --model.
data:
  - mind2web:hf://osunlp/Multimodal-Mind2Web?split=train
  - aitz:data/aitz?split=train
  - omniact:hf://Writer/omniact?split=train
tests:
  mind2web: ["mind2web:hf://osunlp/Multimodal-Mind2Web?split=test_task"]
  screenspot-v2: ["screenspot:hf://OS-Copilot/ScreenSpot-v2"]
  visualwebbench: ["visualwebbench:hf://visualwebbench/VisualWebBench"]
start: {extends: sft, lora_rank: 0, epochs: 1}
settings: {lora_rank: 0, activation_checkpointing: true}
baseline: start
recipes:
  exact-match: {extends: exact-match}
  ui-r1: {extends: ui-r1}
  gui-r1: {extends: gui-r1}
  infigui-r1: {extends: infigui-r1}
  lpo: {extends: lpo}
  lpo-no-window: {extends: lpo, reward_options.use_window: false}
  lpo-no-location: {extends: lpo, reward_options.use_location: false}
