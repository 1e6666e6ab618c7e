# For one app's screens, on a CPU: the smallest model, and one 512 px tile a screenshot.
extends: sft
model: HuggingFaceTB/SmolVLM-256M-Instruct
prompt: "{history}{instruction}"
max_pixels: 262144
max_reply_tokens: 64
epochs: 8
learning_rate: 1e-3
steps_per_screenshot: 4
label_spread: 0.003
draw_points: true
validate_every: 200
