# UILoop's ablations. Make each file of data first, with clickwise annotate.
model: Qwen/Qwen2.5-VL-7B-Instruct
data: [data/androidcontrol.parquet, data/omniact.parquet, data/guiact.parquet]
tests:
  screenspot-pro: ["screenspot-pro:hf://likaixin/ScreenSpot-Pro"]
  androidcontrol-high: ["androidcontrol:hf://smolagents/android-control?split=test&level=high"]
start: {extends: sft, dialect: uiloop, lora_rank: 0, epochs: 0.1}  # ours, for the format
settings: {lora_rank: 0, activation_checkpointing: true}
baseline: uiloop
recipes:
  uiloop: {extends: uiloop}
  no-locate: {extends: uiloop, reward_options.use_locate: false}
  no-lingualize: {extends: uiloop, reward_options.use_lingualize: false}
  no-leverage: {extends: uiloop, reward_options.use_leverage: false}
