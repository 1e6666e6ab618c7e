"""A local vision-language model as a policy, computed on the prefix tree."""
