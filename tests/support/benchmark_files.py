"""Small files in the benchmarks' own layouts."""

import csv
import json

DATES = ["2026-03-08", "2026-03-31"]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([content[0].keys(), *(row.values() for row in content)])
        else:
            json.dump(content, file)
    return path


def save_round(folder):
    market = {"source": "manifold", "question": "Will it?", "freeze_datetime_value": "0.37", "resolution_dates": "N/A"}
    level = {"id": "a/b", "source": "fred", "question": "Up by {resolution_date} since {forecast_due_date}?"}
    level |= {"freeze_datetime": "2026-02-19T00:00:00+00:00", "freeze_datetime_value": "4.5", "resolution_dates": DATES}
    questions = [market | {"id": "m1"}, market | {"id": "m2"}, level, market | {"id": ["m1", "m2"]}]
    results = [("m1", "manifold", 1.0, True), ("m2", "manifold", 1.0, False), ("a/b", "fred", 0.0, True)]
    rows = [dict(zip(("id", "source", "resolved_to", "resolved"), row, strict=True)) for row in results]
    root = {"forecast_due_date": "2026-03-01", "question_set": "2026-03-01-llm.json"}
    resolutions = [row | {"resolution_date": DATES[0]} for row in rows]
    save(folder / "resolution_sets" / "2026-03-01_resolution_set.json", root | {"resolutions": resolutions})
    return save(folder / "question_sets" / "2026-03-01-llm.json", root | {"questions": questions})


def event(**changes):
    quotes = {"Ash": {"yes_bid": 60, "yes_ask": 64}, "Elm": {"yes_bid": 0, "yes_ask": 100}, "Tie": {"yes_ask": 9}}
    return {
        "event_ticker": "GAME-1",
        "title": "Ash vs Elm",
        "category": "Sports",
        "markets": "['Ash', 'Elm', 'Tie']",
        "close_time": "2025-07-04 12:35:00+00:00",
        "snapshot_time": "2025-07-03 10:00:00+00:00",
        "market_outcome": '{"Ash": 1, "Elm": 0, "Tie": 0}',
        "sources": "[{'title': 'T', 'summary': 'Ash is fit.', 'source_id': UUID('07f1-a3')}]",
        "market_data": json.dumps(quotes),
    } | changes


def futurex_rows():
    def row(name, text, form, truth):
        prompt = f'The event to be predicted: "{text}"\n    IMPORTANT: End with {form}'
        return {"id": name, "prompt": prompt, "end_time": "2026-01-27", "level": 2, "ground_truth": truth}

    ladder = "Gold above what?" + "".join(f"\n{chr(65 + n)}.  the outcome be over {n}" for n in range(34))
    return [
        row("ladder", ladder, r"\boxed{A} or \boxed{B, C}", "['A', '[', 'a']"),
        row("pair", 'Will "X" air?', r"\boxed{Yes} or \boxed{No}", "['No']"),
        row("open", "Who will lead?", r"\boxed{YOUR_PREDICTION}", "['Ann']"),
    ]
