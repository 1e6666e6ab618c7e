# UI-R1 (arXiv 2503.21620). The learning rate is ours, as in LPO.
method: grpo
reward: ui-r1
group_size: 8
beta: 0.04
learning_rate: 1.0e-6
