# Only the label itself is paid. The settings are ours, as in LPO.
extends: lpo
reward: exact-match
