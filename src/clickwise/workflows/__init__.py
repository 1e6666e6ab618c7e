"""One function for each verb. Those that need a model import torch only once input is checked."""
