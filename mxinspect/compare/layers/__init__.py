"""Two checkpoints run side by side, with the error of every layer."""
