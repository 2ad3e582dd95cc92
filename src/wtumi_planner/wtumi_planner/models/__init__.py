"""The planner network in torch, and the sampler that turns its predictions into action chunks."""
