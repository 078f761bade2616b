"""Give every question a subcategory, proposing and verifying new ones for those that fit none."""

import asyncio
import re

from pydantic import ValidationError

from delphic.domain.errors import ModelError
from delphic.domain.question import Question
from delphic.memory.foco.hindsight import Hindsight
from delphic.memory.foco.taxonomy import CANDIDATES, Subcategory, Taxonomy
from delphic.memory.lessons import Lesson
from delphic.nodes.revising.state import Json, RevisionState, Update, backlog_of, cutoff_of
from delphic.prompts import replies
from delphic.runtime.memories import embedder_of, learns_by_contrast, teaches_privately
from delphic.runtime.step import Step

_QUESTIONS_SHOWN, _QUESTION_CHARS, _EXAMPLES = 40, 300, 3


async def grow_taxonomy(state: RevisionState, step: Step) -> Update:
    if not learns_by_contrast(step.settings, step.parts) or not state["drafts"]:
        return {}
    taxonomy = await asyncio.to_thread(_taxonomy, state, step)
    unfiled = {
        draft["key"]: Question(question=draft["question"])
        for draft in state["drafts"]
        if draft["subcategory"] not in taxonomy.leaves
    }
    matches = await asyncio.to_thread(lambda: {key: taxonomy.match(question) for key, question in unfiled.items()})
    unfit = sorted((key for key in unfiled if not matches[key].clear), key=lambda key: matches[key].similarity)
    filed = {key: taxonomy.leaves[match.ranked[0]] for key, match in matches.items()}
    notes = []
    try:
        # Every model reads the taxonomy.
        if unfit and not teaches_privately(step):
            filed |= await _grow({key: unfiled[key] for key in unfit[:_QUESTIONS_SHOWN]}, taxonomy, step)
    except ModelError as error:
        notes.append(f"The taxonomy did not grow, so questions went to the nearest subcategory: {error}")
    await asyncio.to_thread(backlog_of(step).charge, step.receipts)
    return {"drafts": [_filed(draft, filed.get(draft["key"])) for draft in state["drafts"]], "notes": notes}


def _taxonomy(state: RevisionState, step: Step) -> Taxonomy:
    """With the leaves of an interrupted revision, which so far only its lessons hold."""
    versions = step.workspace.memory.versions()
    taxonomy = versions.taxonomy(versions.at(cutoff_of(state)), embedder_of(step))
    lessons = backlog_of(step).new(versions)
    held = [Subcategory(**one["leaf"]) for one in lessons if one["leaf"] and one["subcategory"] not in taxonomy.leaves]
    return Taxonomy([*taxonomy.leaves.values(), *held], taxonomy.embedder) if held else taxonomy


def _filed(draft: Lesson, leaf: Subcategory | None) -> Lesson:
    return draft if leaf is None else draft | {"subcategory": leaf.id, "leaf": leaf.model_dump(mode="json")}


async def _grow(unfit: dict[str, Question], taxonomy: Taxonomy, step: Step) -> dict[str, Subcategory]:
    keys = {f"Q{number}": key for number, key in enumerate(unfit, 1)}
    texts = {label: unfit[key].question[:_QUESTION_CHARS] for label, key in keys.items()}
    variables = {"existing": list(taxonomy.leaves), "questions": texts, "most": replies.MOST_NEW_LEAVES}
    reply = await step.ask("propose_leaves", replies.propose_leaves(list(keys)), variables)
    filed: dict[str, Subcategory] = {}
    # One at a time, so that each is checked against those accepted before it.
    for proposal in reply.model_dump()["subcategories"]:
        labels = [label for label in dict.fromkeys(proposal["questions"]) if keys[label] not in filed]
        proposed = _as_leaf(proposal, [unfit[keys[label]] for label in labels])
        if proposed is None:
            continue
        leaf = taxonomy.leaves.get(await _covering_leaf(proposed, taxonomy, step), proposed)
        if leaf is proposed:
            taxonomy = Taxonomy([*taxonomy.leaves.values(), leaf], taxonomy.embedder)
        filed |= {keys[label]: leaf for label in labels}
    return filed


def _as_leaf(proposal: Json, questions: list[Question]) -> Subcategory | None:
    names = ["_".join(re.findall("[a-z0-9]+", proposal[part].casefold())) for part in ("category", "name")]
    if not questions or Hindsight(questions).found_in(proposal["description"]):
        return None
    examples = tuple(question.question[:_QUESTION_CHARS] for question in questions[:_EXAMPLES])
    try:
        return Subcategory(id="/".join(names), description=proposal["description"], examples=examples)
    except ValidationError:
        return None


async def _covering_leaf(proposed: Subcategory, taxonomy: Taxonomy, step: Step) -> str:
    if proposed.id in taxonomy.leaves:
        return proposed.id
    if duplicate := await asyncio.to_thread(taxonomy.duplicate_of, proposed):
        return duplicate
    match = await asyncio.to_thread(taxonomy.match, Question(question=proposed.examples[0]))
    nearest = match.ranked[:CANDIDATES]
    variables = {
        "nearest": [taxonomy.leaves[name] for name in nearest],
        "proposed": proposed,
        "questions": proposed.examples,
    }
    return str((await step.ask("verify_leaf", replies.verify_leaf(nearest), variables)).covered_by)
