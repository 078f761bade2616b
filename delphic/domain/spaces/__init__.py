"""Answer spaces: what an answer to a question looks like, and all that depends on that."""

from delphic.domain.spaces.choices import AnyOf, Choices, OneOf, Pair, choices
from delphic.domain.spaces.space import Answer, AnswerSpace

__all__ = ["Answer", "AnswerSpace", "AnyOf", "Choices", "OneOf", "Pair", "choices"]
