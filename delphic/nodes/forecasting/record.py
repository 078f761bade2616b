"""Assemble the forecast and write it to the ledger."""

from uuid import uuid4

from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Forecast, Source, answer_fields, answer_of, last_round, total_usage
from delphic.ledger import Entry
from delphic.nodes.forecasting.state import ForecastState, Update, history_of, question_of, today_of
from delphic.runtime.step import Step
from delphic.runtime.version import VERSION

# Enough to draw beside the forecast.
_HISTORY_KEPT = 120


async def record(state: ForecastState, step: Step) -> Update:
    forecast = assembled(state, step)
    await keep(state, step, forecast)
    return {"forecast": forecast}


def assembled(state: ForecastState, step: Step) -> Forecast:
    question = question_of(state)
    fields = dict(
        id=question.id,
        key=_key(state, step),
        question=question.question,
        as_of=state["today"],
        **answer_fields(question, question.space.checked(state.get(question.space.field), "calibrate")),
        pooled=state["pooled"] and question.space.checked(state["pooled"], "aggregate"),
        rationale=state["rationale"] or _rationale(state),
        subcategory=state["subcategory"],
        memory_version=state["memory_version"],
        memory=state["memory"],
        panel=state["panel"],
        sources=_sources(state),
        research=state["research"],
        base_rate=state["base_rate"],
        blend=state["blend"],
        setup=state["setup"],
        models=state.get("models", []),
        version=VERSION,
        notes=state["notes"],
        receipts=state["receipts"],
        usage=total_usage(state["receipts"]),
    )
    if history := history_of(state):
        fields["history"] = history.latest(_HISTORY_KEPT).pairs()
    return Forecast(fields)


async def keep(state: ForecastState, step: Step, forecast: Forecast | None, error: str | None = None) -> None:
    documents = state["documents"] + state["withheld"]
    entry = Entry(
        key=forecast["key"] if forecast else _key(state, step),
        run=state["run"],
        arm=step.workspace.arm,
        as_of=today_of(state),
        question=question_of(state),
        forecast=forecast,
        error=error,
        evidence_key=fingerprint(documents) if documents else None,
    )
    if step.workspace.keeps_forecasts:
        await step.workspace.ledger.keep_entry((entry, documents))


def _key(state: ForecastState, step: Step) -> str:
    """A job has one forecast for a question. Elsewhere each is new, though forks of a thread share all their past."""
    return state["key"] if step.workspace.run else fingerprint(state["key"], uuid4().hex)


def _rationale(state: ForecastState) -> str:
    """The words of the agent that ended nearest to the pool."""
    pooled, turns = state["pooled"], last_round(state["panel"])
    if not pooled or not turns:
        if state["history"]:
            return "No model was asked. This rests on the series' own history."
        if state["question"].get("kind"):
            return "No model was asked. With no history, all of the range is taken to be as likely."
        if state["question"]["market"]:
            return "No model was asked. This rests on the market price and on similar resolved questions."
        if state["base_rate"] and state["base_rate"]["sample_size"]:
            return "No model was asked. This is the base rate of similar resolved questions."
        return "No model was asked. With no price or similar question, this is the rate of any others on record."
    spoken = [turn for turn in turns if turn["rationale"]] or turns
    space = question_of(state).space
    return min(spoken, key=lambda turn: space.spread([answer_of(turn), pooled]))["rationale"]


def _sources(state: ForecastState) -> list[Source]:
    readers = [(None, state["public"]), *enumerate(state["private"], 1)]
    return [
        Source(id=one["id"], title=one["title"], url=one["url"], published=one["published"], agent=reader)
        for reader, documents in readers
        for one in documents
    ]
