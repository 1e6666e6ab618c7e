"""Adding key elements to steps: detect every element, then select and describe a few."""
