"""The gates of recurrent layers."""

# By an RNN's `mode`, in the order of their rows, as they appear in the names of arrays saved gate by gate.
RNN_GATES = {
    "lstm": ("_i", "_f", "_c", "_o"),
    "gru": ("_r", "_z", "_o"),
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
}
