"""Rewards: a step and a parsed reply in, named numbers out."""

from clickwise.rewards.loading import REWARDS, Reward, load_reward, mean_parts, needs_elements

__all__ = ["REWARDS", "Reward", "load_reward", "mean_parts", "needs_elements"]
