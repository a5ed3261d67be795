"""Text from a language model. It needs the extra `text`."""

from ge.text._generating import Generation, LanguageModel, generate

__all__ = ["Generation", "LanguageModel", "generate"]
