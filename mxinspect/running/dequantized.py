"""What a result says when an engine ran the float form of a quantized or fused model."""


def dequantized_note(framework: str, what: str = "this") -> str:
    return (
        f"{framework} has no int8 or fused operators, so {what} ran dequantized, as plain float ones. "
        "Only MXNet shows what rounding activations to 8 bits costs."
    )
