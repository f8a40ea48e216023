"""Casts with a proof. Importing this loads nothing, since a cast with no proof needs none of it."""
