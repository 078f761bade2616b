import pytest

from delphic import forecast_graph
from delphic.evidence.tidying import tidied, without_markup


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('<div class="a"><p>It <em>rose</em> 5&#37;.</p>\n\n<p>Tom &amp; Al</p></div>', "It rose 5%.\nTom & Al"),
        ("<table><tr><td>12</td><td>34</td></tr></table>", "12 34"),
        ("Sales rose. Contact: ir@ferry.example (555) 010-0199", "Sales rose."),
        ("Sales rose. Fax: +44 20 7946 0000", "Sales rose. Fax"),
        ("We use cookies to improve your visit. Sales rose. Accept all cookies", "Sales rose."),
    ],
)
def test_clutter_goes(text, left):
    assert tidied(text, "Will sales rise?").strip() == left


@pytest.mark.parametrize(
    "text",
    [
        "If a<b and c>d, or x <5 and y> 3, then R&D&more; <BOLD> stays.",
        "Scouts sold 200m cookies. The browser will block third-party cookies in May.",
        "Posted by @ferry.news: bought 5@3.25, and 1-800 odds. iPhone: 2025 2026 sales (100) 200 300.",
        "The call on 2026-03-01 named 450 000 000 users.",
    ],
)
def test_facts_stay(text):
    assert tidied(text, "Will sales rise?") == text


def test_what_the_question_is_about_stays():
    text = "Its cookie policy was fined."
    assert tidied(text, "Will the Cookie law pass?") == text


def test_rules_keep_their_links():
    rules = 'By <a target="_blank" href="https://port.example/log">the log</a>.'
    assert without_markup(rules, keep_links=True) == "By the log (https://port.example/log)."


def test_a_prompt_holds_tidy_evidence(provider):
    evidence = ["<p>The ferry is <b>ready</b>.</p><p>This website uses cookies.</p>"]
    forecast_graph.invoke({"question": "Will it sail?", "evidence": evidence}, context={"preset": "cot"})
    assert "The ferry is ready." in provider.seen[0].prompt and "cookies" not in provider.seen[0].prompt
