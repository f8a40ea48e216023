"""Which saved array belongs to which variable, when their names differ."""
