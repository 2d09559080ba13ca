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
UNREADABLE_SUFFIXES = (
    *(".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".mo", ".arrow", ".sdltm"),
    *(".zip", ".tar", ".tgz", ".zst", ".7z", ".sdlppx", ".sdlrpx", ".mqxlz"),
)
