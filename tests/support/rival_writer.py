"""Scripted replies to the rival memories' prompts. Each carries the marks, such as mark-3-, of what it was shown."""

import re

from tests.support.questions import match

RIVALS = ["mem0", "a-mem", "graphiti"]


def marked(number, **changes):
    question = match(number, **changes)
    return question | {"question": f"{question['question']} mark-{number}-"}


def marks(text):
    return {int(number) for number in re.findall(r"mark-(\d+)-", text)}


def _between(prompt, start, end):
    return prompt.rpartition(start)[2].partition(end)[0]


def _episode(seen):
    if seen.purpose == "mem0_extract":
        return _between(seen.prompt, "## New Messages", "## Observation Date")
    return re.search(r"<(TEXT|CURRENT.MESSAGE)>(.*?)</\1>", seen.prompt, re.DOTALL)[2]


def _fact(seen):
    episode = _episode(seen)
    return f"{re.search(r'Will .*', episode)[0]} {re.search(r'What happened: .*', episode)[0]}"


def _names(seen):
    return [*re.findall(r"\w+ FC", _episode(seen)), "the league", "the forecaster"][:2]


def write(seen):
    match seen.purpose:
        case "mem0_extract":
            return {"memory": [{"id": "0", "text": _fact(seen), "attributed_to": "user"}]}
        case "ExtractedEntities":
            return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in _names(seen)]}
        case "ExtractedEdges":
            host, guest = _names(seen)
            ends = {"source_entity_name": host, "target_entity_name": guest}
            return {"edges": [ends | {"relation_type": "PLAYED", "fact": _fact(seen)}]}
        case "NodeResolutions":
            return {"entity_resolutions": []}
        case "EdgeDuplicate":
            return {"duplicate_facts": [], "contradicted_facts": []}
        case "EdgeTimestamps":
            return {"valid_at": "2026-01-01T00:00:00Z", "invalid_at": None}
    return None
