# clickwise train examples/near_centre.yaml --data DATA --model runs/sft --out runs/near-centre
extends: default
reward: near_centre.py:near_centre
reward_options:
  bonus: 0.25
