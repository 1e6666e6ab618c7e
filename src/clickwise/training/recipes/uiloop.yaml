# UILoop (arXiv 2604.06995). Start it from an SFT run with dialect=uiloop.
method: grpo
reward: uiloop
dialect: uiloop
group_size: 5
epochs: 3  # the paper: 3 to 6
# Ours, as in LPO.
learning_rate: 1.0e-6
clip_low: 0.2
clip_high: 0.28
beta: 1.0e-4
