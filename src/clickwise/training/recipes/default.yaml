# GRPO on hit plus distance. Start it from an SFT run.
method: grpo
reward: default
warmup_steps: 5
final_learning_rate_share: 0.1
