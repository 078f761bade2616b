"""The score of the whole live ledger. A block of occasions is scored again only if it has changed."""

from dataclasses import astuple
from typing import Any

from delphic.domain.fingerprint import fingerprint
from delphic.domain.scoring import Scored
from delphic.domain.spaces.scale_scores import ScaleScore
from delphic.live.history import HistoryLine, LineScores, LiveHistory, running_score
from delphic.runtime.version import VERSION

_BLOCK = 500
_KEPT = "history scores"


def whole_score(history: LiveHistory) -> dict[str, Any]:
    ledger, keys = history.ledger, list(history.attempts)
    kept, revisions = ledger.notes(_KEPT, history.arm), ledger.revisions()
    scores: list[LineScores] = []
    for start in range(0, len(keys), _BLOCK):
        block, name = keys[start : start + _BLOCK], str(start)
        state = [
            ([(one.key, one.made_at) for one in history.attempts[key]], revisions.get(key), history.peer.get(key))
            for key in block
        ]
        stamp = fingerprint(VERSION, block, state)
        if name not in kept or kept[name]["stamp"] != stamp:
            kept[name] = {"stamp": stamp, "lines": list(map(_packed, history.lines(block)))}
            if len(block) == _BLOCK and not ledger.database.is_read_only:
                ledger.save_notes(_KEPT, {name: kept[name]}, history.arm)
        scores += map(_unpacked, kept[name]["lines"])
    return running_score(scores)


def _packed(line: HistoryLine) -> list[Any]:
    def fields(score: Scored | ScaleScore | None) -> Any:
        if isinstance(score, ScaleScore):
            return [*astuple(score)[:-1], list(score.covered.items())]
        return score and [score.brier, score.log_score, score.accuracy, score.pairs]

    scores = line.status, line.late, line.baseline_score, line.peer_score
    return [*scores, bool(line.question.kind), fields(line.score), fields(line.market)]


def _unpacked(packed: list[Any]) -> LineScores:
    status, late, baseline, peer, is_numeric, score, market = packed
    if score:
        score = ScaleScore(score[0], score[1], score[2], dict(score[3])) if is_numeric else Scored(*score)
    return LineScores(status, late, baseline, peer, score, market and Scored(*market))
