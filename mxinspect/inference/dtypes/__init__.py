"""Dtype inference. Tensors that share a dtype form a group, whose evidence votes on that dtype."""
