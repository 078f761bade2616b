import subprocess
import sys

import pytest

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.utc import end_of
from delphic.evidence.files import load_evidence
from delphic.evidence.html import read_html
from tests.support.evidence_files import PAGE, save_pdf, save_word


def test_a_folder_of_every_kind(tmp_path):
    (tmp_path / ".git").mkdir()
    files = {
        "a note.txt": "Café ≥ 5 ℃",
        "b.md": "---\ndate: 2026-02-27\ntags: [x]\npublished: true\n---\n# Head\nBody",
        "c.HTML": PAGE.format('<meta name="date" content="2026-02-28">'),
        "d.jsonl": '{"text": "One", "published_at": "2026-03-01"}\n{"id": "mine", "content": "Two"}',
        "e.md": "+++\ndate = 2026-03-02\n+++\nToml",
        ".git/hidden.txt": "No",
        "~$g.docx": "Word's lock",
        "empty.txt": "",
        "picture.png": "No",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    save_pdf(tmp_path / "f.pdf", "Printed")
    save_word(tmp_path / "g.docx", "Typed in Zürich")
    documents = load_evidence([tmp_path])
    assert [(document.id, document.text, document.published) for document in documents] == [
        ("a-note", "Café ≥ 5 ℃", None),
        ("b", "# Head\nBody", end_of("2026-02-27")),
        ("c", "On 2021-03-04 it passed.", end_of("2026-02-28")),
        ("d-1", "One", end_of("2026-03-01")),
        ("mine", "Two", None),
        ("e", "Toml", end_of("2026-03-02")),
        ("f", "Printed", None),
        ("g", "Typed in Zürich", None),
    ]
    assert [document.title for document in documents[1:3]] == ["Head", "Vote"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.doc", "x", "not supported"),
        ("a.docx", "x", "cannot be read as a Word file"),
        ("a.pdf", "%PDF-1.4 cut off", "cannot be read as a PDF"),
        ("a.txt", " \n", "no text"),
        ("a.html", "<html><body></body></html>", "no text"),
        pytest.param("a.html", "<html><body>" + "<p>x</p>" * 50_000, "50,000 elements", id="vast page"),
        ("a.md", "---\ndate: soon\n---\nBody", "'soon' is not a date"),
        ("a.md", "---\nupdated: Mar 3\n---\nBody", "updated: 'Mar 3' gives no year"),
        ("a.md", "---\ndate: [2026\n---\nBody", "front matter"),
        ("a.jsonl", '{"text": "x"}\n{"name": "y"}', "line 2: the document has no 'text'"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_evidence([tmp_path / name])


@pytest.mark.parametrize(
    ("head", "published"),
    [
        ("", None),
        ('<meta property="article:published_time" content="2026-03-01T23:30:00-08:00">', end_of("2026-03-02T07:30Z")),
        ('<script type="application/ld+json">{"datePublished": "2026-03-01"}</script>', end_of("2026-03-01")),
    ],
)
def test_only_a_declared_date_dates_a_page(head, published):
    document = read_html(PAGE.format(head).encode(), "https://example.org/a")
    assert (document.published, document.url) == (published, "https://example.org/a")


def test_the_limits_of_pdf_and_word_files(tmp_path, monkeypatch):
    save_pdf(tmp_path / "a.pdf", "Printed")
    save_word(tmp_path / "a.docx", "x" * 20_000)
    monkeypatch.setattr(limits, "MAX_PDF_PAGES", 0)
    monkeypatch.setattr(limits, "MAX_EVIDENCE_FILE_BYTES", 10_000)
    for name, cause in ("a.pdf", "more than 0 pages"), ("a.docx", "unpacks to more than"):
        with pytest.raises(InputError, match=cause):
            load_evidence([tmp_path / name])


def test_the_loaders_come_late_and_warn_of_nothing(tmp_path):
    save_word(tmp_path / "a.docx", "Typed")
    (tmp_path / "b.html").write_text(PAGE)
    code = (
        "import sys; from delphic.evidence.files import load_evidence; "
        "assert 'langchain_community' not in sys.modules; print(load_evidence([sys.argv[1]])[0].text)"
    )
    ran = subprocess.run([sys.executable, "-Wd", "-c", code, tmp_path], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("Typed\n", "")
