# GUI-R1 (arXiv 2504.10458).
method: grpo
reward: gui-r1
group_size: 5
beta: 0.01
learning_rate: 1.0e-6
