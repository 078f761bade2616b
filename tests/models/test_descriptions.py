import os
import subprocess
import sys

from delphic.models.descriptions import describe

SCRIPT = """
from json import dumps
LIMIT, calls = 0.3, 0

def cap(p):
    return min(p, LIMIT)

def node(state):
    global calls
    calls += 1
    return dumps(cap(state["p"])) if state["kind"] in {"a", "b", "c"} else None
"""


def node_of(script):
    exec(script, module := {})
    return module["node"]


def test_a_node_changes_with_its_code_its_helpers_and_their_constants():
    edits = [("", ""), ("0.3", "0.4"), ("min(", "max("), (" in {", " not in {")]
    assert len({describe(node_of(SCRIPT.replace(*edit))).digest for edit in edits}) == len(edits)


def test_a_node_stays_the_same_once_it_has_run_and_in_another_process():
    node = node_of(SCRIPT)
    node({"p": 1, "kind": "a"})
    program = f"{SCRIPT}\nfrom delphic.models.descriptions import describe\nprint(describe(node).digest)"
    elsewhere = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert describe(node).digest == elsewhere.decode().strip()


def test_a_function_may_name_itself_and_what_is_not_yet_made():
    def node(state):
        return node(later)

    assert not describe(node).complete
    later = None
