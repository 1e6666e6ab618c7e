# LPO at the paper's size. Start it from an SFT run of Ovis2 8B.
extends: lpo
lora_rank: 0
activation_checkpointing: true
batch_size: 64  # ours
