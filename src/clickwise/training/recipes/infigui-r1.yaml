# InfiGUI-R1 (arXiv 2504.14239), which has no public training code. The settings are ours.
extends: lpo
reward: infigui-r1
divide_by_std: false  # a constant times RLOO's advantage
