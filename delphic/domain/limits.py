"""Sizes past which input is refused. docs/reference/limits.md lists them for users."""

MAX_FILE_BYTES = 512 * 2**20
MAX_QUESTION_CHARS = 20_000
MAX_DESCRIPTION_CHARS = 200_000
MAX_ID_CHARS = 500
MAX_LABEL_CHARS = 1_000
MAX_OUTCOMES = 2_000
MAX_DOCUMENTS = 20_000
MAX_EVIDENCE_CHARS = 50_000_000
MAX_SERIES_VALUES = 400_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_VALUES = 20_000_000
MAX_LITERAL_CHARS = 2_000_000  # A Python literal in a cell takes some hundred times its size to parse.
MAX_EVIDENCE_FILE_BYTES = 64 * 2**20
MAX_PDF_PAGES = 5_000
MAX_FRONT_MATTER_CHARS = 100_000

# Questions under way at once, unless the user chooses.
CONCURRENCY = 16
MAX_HTML_ELEMENTS = 50_000
