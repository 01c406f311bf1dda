"""The local judge: a small sentence encoder, tuned to find hostility and refusal."""

from manyturn.judges.encoder.judge import local

__all__ = ["local"]
