import pytest
from hypothesis import given
from hypothesis import strategies as st

from delphic.models.drafts import InvalidReplyError, final_answer

DRAFT, FINAL = '{"p": 0.1}', '{"p": 0.7}'


@pytest.mark.parametrize(
    "reply",
    [
        f"Here it is:\n```json\n{FINAL}\n```\nHope that helps!",
        f"{FINAL}\nSo 70%.",
        f'Perhaps {{"p": "half of it</think>{FINAL}',
        f"[THINK]{DRAFT}[/THINK]{FINAL}",
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|channel|>final<|message|>{FINAL}",
        f"<thinking>{DRAFT}</thinking> \\frac{{1}}{{2}} {DRAFT} no: {FINAL}",
    ],
)
def test_the_final_answer_is_found(reply):
    assert final_answer(reply) == {"p": 0.7}


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>{DRAFT}",
        f"{DRAFT}</think>",
        f"{DRAFT}</think>About seventy percent.",
        f"{DRAFT} I mean 0.7.",
        f'{DRAFT} {{"p": ',
        f"{DRAFT} <think>is it?",
        '{"' * 100_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_a_draft_is_never_read(reply):
    with pytest.raises(InvalidReplyError):
        final_answer(reply)


def test_a_tag_inside_the_answer_is_only_text():
    assert final_answer('```{"why": "it said </think> {\\"p\\": 0}", "p": 0.7}```')["p"] == 0.7


@given(st.lists(st.sampled_from([DRAFT, "{", "}", '"', '{"p": ', " so ", "<think>", "\n"]), max_size=12))
def test_no_thought_changes_the_answer(thoughts):
    assert final_answer(f"{''.join(thoughts)}</think>{FINAL}") == {"p": 0.7}
