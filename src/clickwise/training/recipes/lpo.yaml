# Location Preference Optimization (arXiv 2506.09373). Start it from an SFT run.
method: grpo
reward: lpo
learning_rate: 1.0e-6
clip_low: 0.2
clip_high: 0.28
beta: 1.0e-4
group_size: 8  # ours
