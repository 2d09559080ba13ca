"""A file's name decides its format."""

# Each reader's module is imported on first use: some are slow to import, and some need an extra.
READERS = {
    (".tsv", ".csv"): ("delimited", "read_delimited"),
    (".xlsx", ".xlsm"): ("workbooks", "read_workbook"),
    (".json",): ("json_files", "read_json"),
    (".jsonl", ".ndjson"): ("json_files", "read_json_lines"),
    (".parquet",): ("records", "read_parquet"),
    (".tmx",): ("tmx", "read_tmx"),
    (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"): ("xliff", "read_xliff"),
    (".po", ".pot"): ("po", "read_po"),
}
READER_FOR = {suffix: reader for suffixes, reader in READERS.items() for suffix in suffixes}
# These hold pairs, so even a folder is refused for one rather than read without it.
UNREADABLE_PAIRS = (".xls", ".ods", ".numbers", ".sdltm", ".sdlppx", ".sdlrpx", ".mqxlz")
UNREADABLE_SUFFIXES = (
    *UNREADABLE_PAIRS,
    ".doc",
    ".docx",
    ".pdf",
    ".mo",
    ".arrow",
    ".zip",
    ".tar",
    ".tgz",
    ".zst",
    ".7z",
)
