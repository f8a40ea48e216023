"""What the --input flags say."""

from argparse import Namespace


def described_inputs(options: Namespace) -> dict[str, str] | None:
    """By name. One flag may give an input's shape, and another its dtype."""
    described: dict[str, str] = {}
    for name, text in options.input:
        described[name] = f"{described[name]}:{text}" if name in described else text
    return described or None
