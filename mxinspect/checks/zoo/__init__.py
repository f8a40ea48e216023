"""Recognising a net of Gluon's or GluonCV's model zoo from the keys and shapes of its arrays."""
