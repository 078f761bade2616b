"""The comment that goes with a posted forecast: its reasoning, blend and sources, in Markdown."""

import re
from datetime import datetime
from urllib.parse import quote, urlsplit

from delphic.domain import utc
from delphic.domain.forecast import Forecast, Source, answer_of, last_round, model_labels
from delphic.domain.question import Question

_MOST_SOURCES = 40


def opening(forecast: Forecast) -> str:
    """Tells this forecast's comment from any other. It comes first, as Metaculus lists only the start of old ones."""
    return f"Delphic forecast {forecast['key'][:12]}"


def comment_on(question: Question, forecast: Forecast) -> str:
    headline = question.space.headline
    cited = {name for turn in forecast["panel"] for name in turn["cited"]}
    sources = sorted(forecast["sources"], key=lambda source: source["id"] not in cited)[:_MOST_SOURCES]
    ingredients = forecast["blend"]["ingredients"] if forecast["blend"] else []
    models = ", ".join(dict.fromkeys(model_labels(forecast)))
    sections = {
        "Forecast": [_line(f"{question.question} {headline(answer_of(forecast))}")],
        "Reasoning": [_inert(forecast["rationale"])],
        "Panel": [
            f"- Agent {turn['agent']}: " + _line(f"{headline(answer_of(turn))}. {turn['rationale']}")
            for turn in last_round(forecast["panel"])
        ],
        "Blend": [
            "- " + _line(f"{one['name']}, with weight {one['weight']:.2f}: {headline(answer_of(one))}")
            for one in ingredients
        ],
        "Sources": [_source(source, source["id"] in cited) for source in sources] or ["None was read."],
    }
    made = utc.spell(datetime.fromisoformat(forecast["as_of"]))
    parts = [f"{opening(forecast)}, made {made} with {_line(models) or 'no model'}."]
    parts += [f"### {heading}\n\n" + "\n".join(lines) for heading, lines in sections.items() if any(lines)]
    return "\n\n".join(parts)


def _source(source: Source, is_cited: bool) -> str:
    title = _line(f"[{source['id']}] {source['title']}")
    # A path on this machine, or an address with a password, is not for others to read.
    if re.match(r"https?://[^/@\[\]]+(/|$)", source["url"]) and urlsplit(source["url"]).hostname:
        title = f"[{title}]({quote(source['url'], safe=':/?&=#%+,;~')})"
    details = [(source["published"] or "")[:10], "cited" if is_cited else ""]
    return ", ".join(filter(None, [f"- {title}", *details]))


def _line(text: str) -> str:
    return _inert(" ".join(text.split()))


def _inert(text: str) -> str:
    """Words from a model or the web must not become a link, an image or a tag, nor summon a user with an @."""
    return re.sub(r"([\\`<>\[\]{}])", r"\\\1", text.replace("\0", "")).replace("@", "@\u200b")
