"""Stock operators in place of a Custom or a fork's operator."""
