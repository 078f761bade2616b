"""Reflexion: the model criticises each resolved forecast, and agents read its latest reflections."""

from datetime import datetime

from delphic.domain.question import Question
from delphic.memory.base import Memory, Recollection
from delphic.memory.lessons import Lesson, recalled
from delphic.memory.trajectory import Trajectory
from delphic.prompts import replies

# The paper's window.
_RECALLED = 3


class Reflexion(Memory):
    calls_to_learn = 1

    def recall(self, question: Question, as_of: datetime | None) -> Recollection:
        return [recalled(lesson, "reflection") for lesson in self.known_lessons()[-_RECALLED:]]

    async def review(self, lesson: Lesson, trajectory: Trajectory) -> str:
        question = trajectory.question
        variables = {
            "question": question,
            "turns": trajectory.forecast["panel"],
            "outcome": question.space.in_words(lesson["results"]),
            "loss": lesson["loss"],
        }
        reply = await self.visit.step.ask("reflect", replies.REFLECT, variables, sample=question.key)
        return str(reply.reflection)
