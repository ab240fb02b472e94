import csv
import gzip
import io
import json
import math
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streameval.readers import delimited, jsonlines, source
from streameval.readers.blocks import InputError
from streameval.readers.categories import category
from streameval.readers.log import PredictionLog

CLEAN = "label,score,note\n1,0.9,a\n0,0.25,b\n1,1,c\n"
ROWS = [(1, 0.9), (0, 0.25), (1, 1.0)]


@pytest.fixture(params=[7, 1 << 20], ids=["tiny blocks", "one block"])
def read(request, tmp_path, monkeypatch):
    """Write contents to a file, and give back its rows and how many were skipped."""
    monkeypatch.setattr(source, "BLOCK_BYTES", request.param)

    def read(contents, numbers=("score",), **options):
        path = tmp_path / "log[1].csv"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        log = PredictionLog(
            str(path), categories=["label"], numbers=numbers, required=["label", "score"], **options
        )
        rows = []
        for batch in log:
            labels = batch.categories["label"]
            rows += zip(
                [labels.values[code] for code in labels.codes], batch.numbers["score"], strict=True
            )
        read.log = log
        return rows, log.skipped

    return read


def parquet(row_group_size=None, **columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, row_group_size=row_group_size)
    return sink.getvalue()


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


JSONL = jsonl(*({"label": label, "score": score} for label, score in ROWS))
PARQUET = parquet(label=[1, 0, 1], score=[0.9, 0.25, 1.0])
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": 'label,score\n1,"0,9"\n0,"0,25"\n1,1\n',
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Scores, by label\n\nExported:,today,by,somebody\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("a\n", "a\n\n  \n,,\n , ,\n") + ",\n\n\x1a",
    "untidy header": CLEAN.replace("label,score", "Label , SCORE"),
    "spaces": 'note, label, score\n"a, b", "1", 0.9 \nb, 0, 0.25\nc, 1, 1\n',
    "line breaks in quotes": '"a\nnote",label,score\n"x\n0,0\n",1,0.9\n5" disk,0,.25\n"""",1,1\n',
    "cells a little like rows": (
        'label,score,t\n1,0.9,"a\n1,000,000"\n0,0.25,"as in\n0,0.1,b\nabove"\n1,1,c\n'
    ),
    "quotes within a line": 'label,score,t\n1,0.9,"a" b"\n0,0.25,"c\n""d"""\n1,1,5" e\n',
    "as NumPy writes": "label,score\n1.000e+00,9.0e-01\n0.000e+00,2.5e-01\n1.0,1e0\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": gzip.compress(CLEAN[:21].encode()) + gzip.compress(CLEAN[21:].encode()),
    "JSON Lines": JSONL,
    "untidy JSON Lines": "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n").replace("label", "Label"),
    "mixed JSON types": jsonl(
        {"label": 1, "score": "0.9"}, {"label": "0", "score": 0.25}, {"label": 1.0, "score": 1}
    ),
    "gzip JSON Lines": gzip.compress(JSONL.encode()),
    "Parquet": PARQUET,
    "gzip Parquet": gzip.compress(PARQUET),
    "Parquet text": parquet(2, label=["1", "0", "1"], score=["0.9", "0.25", "1"]),
    "Parquet decimals": parquet(label=[1.0, 0, 1], score=[*map(Decimal, ["0.9", "0.25", "1"])]),
    "Parquet booleans": parquet(label=[True, False, True], score=[0.9, 0.25, 1]),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_reads_like_the_clean_file(read, form):
    assert read(SAME[form]) == (ROWS, 0)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_a_named_encoding(read, encoding):
    contents = "label,score\r\ngeprüft,0.5\r\n".encode(encoding)
    assert read(contents, encoding=encoding) == ([("geprüft", 0.5)], 0)


@pytest.mark.parametrize(
    "contents",
    [
        "id,label,score\n1,,0.3\n2,1,0.9\n3,0, \n4,,\n,,\n",
        jsonl({"score": 0.3}, {"label": 1, "score": 0.9}, {"label": 0, "score": None}, {}),
        parquet(label=[None, 1, 0, None], score=[0.3, 0.9, None, None]),
        parquet(label=["", "1", "0", None], score=["0.3", "0.9", " ", None]),
    ],
    ids=["CSV", "JSON Lines", "Parquet", "Parquet text"],
)
def test_blanks_are_counted_and_never_read_as_zero(read, contents):
    assert read(contents) == ([(1, 0.9)], 3)


BAD = {
    "word": (CLEAN + "\n \n0,n/a,d\n", "row 7, column 'score': 'n/a' is not a number"),
    "below a title": ("title\n" + CLEAN + "0,x,d\n", "row 6, column 'score': 'x' is not"),
    "short row": (CLEAN + "\n0,0.\n", "row 6: the header has 3 fields, but this row has 2"),
    "bare decimal comma": ("label,score\n1,0,9\n", "row 2: the header has 2 fields"),
    "thousands": ("label;score\n1;1,234\n", "row 2, .* or a thousands separator"),
    "grouped digits": ("label;score\n1;2.406,99\n", "row 2, .*without thousands separators"),
    "percentage": ("label;score\n1;24%\n", "row 2, .*not percentages"),
    "wide digits": ("label;score\n1;０．５\n", "row 2, .*plain digits"),
    "comma after points": ("label;score\n1;1.234\n0;5,5\n", "row 3, .*'5,5' follows"),
    "point after commas": ("label;score\n0;5,5\n1;1.234\n", "row 3, .*'1.234' follows"),
    "joined files": (CLEAN + CLEAN, "row 5, .*the header is repeated"),
    "open quote": (CLEAN + '1,0.5,"a\n0,0.1,b\n', "row 5: a quote opens"),
    "stray quotes": (CLEAN + '1,0.5,"a\n0,0.1,b\n1,0.3,"c" d\n', "row 5: .*does not close at"),
    "stray quotes in TSV": (
        'label\tscore\tt\n1\t1\t"a\n0\t0\t5" disc\n',
        "row 2: .*does not close at",
    ),
    "stray quotes below sound ones": (
        CLEAN + '1,1,"a\nb"\n\n1,1,"a" b\n1,1,"c\n0,0,"d, e"\n',
        "row 8: .*does not close at",
    ),
    "stray quotes across columns": (CLEAN + '1,"1,a\n0,0,"b" c\n', "row 5: .*does not close at"),
    "stray quote in the header": (
        'label,score,"t\n1,1,a\n0,0,"b" c\n',
        "row 1: .*does not close at",
    ),
    "ditto marks": (CLEAN + '1,0.5,"\n0,0.1,"\n', "row 5: .*looks like a whole row"),
    "a quote closed by inches": (
        'note;label;score\n"a\nb";1;1\n"c;1;0,5\nd;0;0,1\n5";1;2,5e-3\n',
        "row 3: .*looks like a whole row",
    ),
    "wrong name": ("Title\ny,score\n1,0.5\n", "no column 'label'; the columns are 'y', 'score'$"),
    "wrong names": ("Title\ny;p\n1;0.5\n", "the columns are 'y', 'p'$"),
    "same name twice": ("label,score,score\n1,0.5,0.6\n", "2 columns are named 'score'"),
    "empty": ("", "the file is empty"),
    "encoding": ("label,score\né,1\n".encode("cp1252"), "not utf-8 text.*--encoding cp1252"),
    "workbook": (b"PK\x03\x04rest", "save it as CSV"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-5], "damaged or cut short"),
    "damaged gzip": (gzip.compress(CLEAN.encode())[:10] + b"\xff" * 30, "damaged or cut short"),
    "gzip checksum": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "damaged or cut short"),
    "cut Parquet": (PARQUET[:-20], "damaged or cut short"),
    "Parquet name": (parquet(y=[1], score=[0.5]), "the columns are 'y', 'score'"),
    "Parquet list": (parquet(label=[1], score=[[0.5]]), "column 'score': .*not single values"),
    "JSON name": (jsonl({"y": 1, "score": 0.5}), "the columns are 'y', 'score'"),
    "JSON word": (JSONL + '\n{"label":1,"score":"x"}', "row 5, column 'score': 'x' is not"),
    "JSON list": (JSONL + '{"label":1,"score":[1]}', "row 4, column 'score': .* single value"),
    "cut JSON": (JSONL + '{"label":1,"sc', "row 4: .* not one whole JSON object"),
    "JSON array": ('[\n {"label": 1, "score": 0.5}\n]', "JSON array"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_is_named_with_its_place(read, fault):
    contents, message = BAD[fault]
    with pytest.raises(InputError, match=r"log\[1\]\.csv.*" + message):
        read(contents)


@pytest.mark.parametrize("contents", [CLEAN, JSONL, PARQUET], ids=["CSV", "JSON Lines", "Parquet"])
def test_two_spellings_of_one_column_are_refused(read, contents):
    with pytest.raises(InputError, match="'label' and 'LABEL' both name the column 'label'"):
        read(contents, ["score", "LABEL"])


def test_columns_may_differ_in_case_alone(read):
    assert read("label,score,LABEL\n1,0.5,2\n", ["score", "LABEL"]) == ([(1, 0.5)], 0)


@pytest.mark.parametrize("mark", ".,")
def test_cells_mean_the_same_once_the_decimal_mark_is_known(read, mark):
    def below_many(cell):
        return read("label;score\n" + f"0;0{mark}5\n" * 20 + f"1;{cell}\n")

    numbers = {
        " 0.25 ": 0.25,
        '"+.5"': 0.5,
        "1e-3": 0.001,
        "2": 2,
        "\xa03.5": 3.5,
        "-inf": -math.inf,
    }
    for cell, value in numbers.items():
        assert below_many(cell.replace(".", mark))[0][-1] == (1, value)
    for blank in "", " ", '""':
        assert below_many(blank) == ([(0, 0.5)] * 20, 1)
    for bad in "1,5" if mark == "." else "1.5", "NA", "0x10", "true":
        with pytest.raises(InputError, match="row 22, column 'score'"):
            below_many(bad)


@pytest.mark.parametrize("contents", [CLEAN, JSONL], ids=["CSV", "JSON Lines"])
def test_arrows_threads_hold_no_python_bytes(read, monkeypatch, contents):
    """They would need the GIL to let go of them, which aborts a process that is exiting."""
    given = []

    def noting(parse):
        return lambda data, *options: given.append(data) or parse(data, *options)

    monkeypatch.setattr(delimited.arrow_csv, "read_csv", noting(delimited.arrow_csv.read_csv))
    monkeypatch.setattr(jsonlines.arrow_json, "read_json", noting(jsonlines.arrow_json.read_json))
    assert read(contents) == (ROWS, 0)
    assert given
    assert all(data.is_mutable for data in given)  # As no view of bytes is.


@pytest.mark.parametrize("cell", ["0.50", "0,5"])
def test_a_category_that_is_also_a_number_keeps_its_spelling(read, cell):
    rows, _ = read("label;score\n" + f"{cell};1\n" * 20, ["score", "label"])
    assert rows == [(cell, 1)] * 20


def test_a_blank_weight_is_an_error_unless_the_row_is_skipped(read):
    assert read("label,score,w\n1,0.5,2\n,0.5,\n", ["score", "w"]) == ([(1, 0.5)], 1)
    with pytest.raises(InputError, match="row 3, column 'w': the cell is blank"):
        read("label,score,w\n1,0.5,2\n0,0.5,\n", ["score", "w"])


def test_a_stray_line_above_json_is_named(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
    with pytest.raises(InputError, match="row 1: '// today' is not one whole JSON object"):
        read("// today\n" + JSONL)


@pytest.mark.parametrize(
    "lines",
    [
        *("null", " null ", "\ufeffnull", "1", "true", '"a"', "[]", "[null]"),
        *("null {0}", "{0} null", "{0} null {0}"),
        # These have as many values as lines.
        *("{0}{0}\n", "{0} null\n", '{{"label": 1,\n"score": 0.5}} {0}'),
    ],
)
@pytest.mark.parametrize("row", [2, 40])
def test_a_json_line_that_is_not_one_object_is_named(read, lines, row):
    good = '{"label": 1, "score": 0.5}'
    with pytest.raises(InputError, match=f"row {row}: .* is not one whole JSON object"):
        read(f"{good}\n" * (row - 1) + lines.format(good) + f"\n{good}\n")


def test_padded_json_lines_are_read(read):
    assert read("".join(f" {line}\t\n" for line in JSONL.splitlines())) == read(JSONL)


def test_a_wrong_json_key_is_refused_early(read, monkeypatch):
    monkeypatch.setattr(jsonlines, "KEY_SEARCH_LINES", 2)
    with pytest.raises(InputError, match="no column 'label'"):
        read(jsonl(*[{"y": 1, "score": 0.5}] * 3) + '{"y": ')


def test_an_endless_row_is_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 100)
    with pytest.raises(InputError, match="row 5: the row is over"):
        read(CLEAN + '1,0.5,"' + "a\n" * 200)


def test_quotes_are_read_as_the_csv_module_reads_them(read):
    rng = random.Random(0)

    def field():
        text = "".join(rng.choices('a",\n', k=rng.randrange(6)))
        if rng.random() < 0.3:
            return "a" + text.replace(",", "").replace("\n", "")
        return '"' + text.replace('"', '""') + '"'

    text = "a,label,score,b\n" + "".join(f"{field()},1,{row},{field()}\n" for row in range(400))
    expected = [(1, float(row["score"])) for row in csv.DictReader(io.StringIO(text))]
    assert len(expected) == 400
    assert read(text) == (expected, 0)


def test_any_mix_of_line_ends_is_read_as_python_reads_it(tmp_path, monkeypatch):
    rng, path = random.Random(0), tmp_path / "log"
    for size in range(1, 40):
        monkeypatch.setattr(source, "BLOCK_BYTES", size)
        path.write_bytes("".join(rng.choices(["é", "\r", "\n", "\r\n"], k=60)).encode() + b"\r")
        assert b"".join(source.Source(str(path)).text("utf-8")).decode() == path.read_text("utf-8")


def test_a_cell_longer_than_a_thread_takes_at_a_time(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1 << 20)
    note = "a" * 3 * delimited.THREAD_BYTES
    assert read(CLEAN.replace(",b", f",{note}")) == (ROWS, 0)
    assert read(jsonl(*({"label": y, "score": p, "note": note} for y, p in ROWS))) == (ROWS, 0)


def test_the_digest_follows_the_contents_not_the_wrapping(read):
    def digest(contents):
        read(contents, identify=True)
        return read.log.source.digest.digest()

    assert digest(CLEAN) == digest(gzip.compress(SAME["CRLF"].encode()))
    assert digest(CLEAN) != digest(CLEAN.replace("c\n", "d\n"))
    assert digest(PARQUET) != digest(parquet(label=[0, 1, 1], score=[0.9, 0.25, 1.0]))


@pytest.mark.parametrize(
    ("text", "value"),
    [("-1", -1), ("1,0", 1), ("False", False), ("0.3", "0.3"), ("1E5", "1E5"), ("e\u0301", "é")],
)
def test_categories(text, value):
    assert category(text) == value
    assert type(category(text)) is type(value)
