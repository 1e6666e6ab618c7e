# UILoop at the paper's size, which starts from the instruct model.
extends: uiloop
model: Qwen/Qwen2.5-VL-7B-Instruct
lora_rank: 0
activation_checkpointing: true
batch_size: 64  # ours
