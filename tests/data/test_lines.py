import gzip
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.lines import read_lines

line = st.text(st.sampled_from("ab 가\t\r\v\f\x1c\x85\u2028\u2029")).map(lambda text: text + ".")


@given(st.lists(line), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig"]), st.booleans())
def test_only_a_newline_ends_a_line(lines, end, encoding, ends_with_newline):
    text = end.join(lines) + (end if lines and ends_with_newline else "")
    assert list(read_lines(io.BytesIO(text.encode(encoding)))) == lines


def test_a_line_is_given_out_before_the_next_arrives_and_the_stream_stays_open():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream:
        lines = read_lines(stream)
        os.write(writing, b"first\n")
        assert next(lines) == "first"
        os.close(writing)
        assert list(lines) == []
        assert not stream.closed


@pytest.mark.parametrize(("encoding", "number"), [("cp949", 5001), ("utf-16", 1), ("utf-16-le", 1), ("utf-16-be", 1)])
def test_another_encoding_is_refused_with_its_line_and_read_once_named(tmp_path, encoding, number):
    lines = ["plain"] * 5000 + ["학생"]
    path = tmp_path / "a.ko"
    path.write_bytes("\n".join(lines).encode(encoding))
    with pytest.raises(UserError, match=rf"a\.ko, line {number}: .*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, encoding)) == lines


@pytest.mark.parametrize("content", [None, b"not compressed", gzip.compress(b"text\n" * 99, mtime=0)[:-9]])
def test_a_missing_or_damaged_file_is_named(tmp_path, content):
    if content:
        (tmp_path / "a.gz").write_bytes(content)
    with pytest.raises(UserError, match=r"cannot read .*a\.gz"):
        list(read_lines(tmp_path / "a.gz"))


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("modeling_vanilla.data.lines.MAX_LINE_CHARACTERS", 10)
    with pytest.raises(UserError, match="line 2: longer than 10"):
        list(read_lines(io.BytesIO(b"short\n" + b"x" * 99)))
