"""SFT and GRPO: recipes, the objective, the loop and its checkpoints."""
