# Supervised fine-tuning on each step's right reply.
method: sft
adapter_optimizer: muon
epochs: 3
warmup_steps: 10
final_learning_rate_share: 0.05
