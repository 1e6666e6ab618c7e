# GRPO on hits, and on how near a miss is. Start it from an SFT run.
method: grpo
reward: default
adapter_optimizer: muon
beta: 0  # so that a group that is all right is skipped
steps_per_screenshot: 4
warmup_steps: 5
final_learning_rate_share: 0.1
