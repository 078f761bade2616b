"""The blend."""

from delphic.forecast import Blend, Ingredient
from delphic.memory.track.history import Opinions, Settled
from delphic.pooling import logit, normalised, sigmoid
from delphic.question import Probabilities, Question


class Weights:
    def __init__(self, settled: list[Settled], setup: str, *, embedded: bool) -> None:
        self._panel = 0.01 if embedded else 0.6

    def blend(self, question: Question, opinions: Opinions) -> tuple[Probabilities, Blend]:
        panel = self._panel if opinions.panel else 0.0
        anchor = opinions.prior | opinions.price
        parts = [Ingredient(name="price" if opinions.price else "prior", probabilities=anchor, weight=1 - panel)]
        if opinions.panel:
            parts.append(Ingredient(name="panel", probabilities=opinions.panel, weight=panel))
        blended = {
            label: sigmoid(sum(part["weight"] * logit(part["probabilities"][label]) for part in parts))
            for label in question.outcomes
        }
        return normalised(blended) if question.exclusive else blended, Blend(ingredients=parts, record_size=0)
