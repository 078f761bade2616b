"""A backtest that 7b9a092 began resumes, though today's readers take more from the same file."""

from tests.support.questions import match, read_lines, write_lines


def test_details_and_numeric_questions_that_it_did_not_read_are_no_bar_but_other_outcomes_are(released, cli, provider):
    data, arms = released / "matches.jsonl", ("--preset", "default", "--preset", "reflexion", "--preset", "prior")
    command = "backtest", data, "--out", released / "backtest", *arms, "--json"
    rows = [row | {"background": "League rules apply."} for row in read_lines(data)]
    write_lines(data, [*rows[1:], rows[0] | {"outcome": not rows[0]["outcome"]}])
    assert "other data" in cli(*command, status=2).err

    write_lines(data, [*rows, match(9, kind="numeric", outcome=3)])
    [summary] = cli(*command).lines
    assert summary["questions"] == 6 and any("read otherwise" in note for note in summary["notes"])
    assert cli(*command).lines[0]["complete"] and not provider.seen
    assert "validation=6" in cli(*command, "--set", "validation=2", status=2).err
