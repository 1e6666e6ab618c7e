# Supervised fine-tuning on each step's right reply.
method: sft
epochs: 3
warmup_steps: 10
final_learning_rate_share: 0.05
