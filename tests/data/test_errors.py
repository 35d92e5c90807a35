"""Bad input gets a short message with the file, the row and the value."""

import gzip
import io
import weakref

import pytest

from jaxtutor.data import limits, text
from jaxtutor.data.load import read
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError

HEAD = "user,item,correct"


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("", r"log.csv is empty"),
        (" \n\n", r"log.csv is empty"),
        (f"{HEAD}\n", r"log.csv has no rows"),
        (f"{HEAD}\n\n  \n", r"log.csv has no rows"),
        ("user,item,mark\ns,a,1\n", r"log.csv, row 1: no column for correct.*mark.*--columns="),
        ("user,item,correct,Correct \ns,a,1,0\n", r"row 1: 2 columns are named"),
        (f"Title\n\n{HEAD}\ns,a,1\n\n \ns,a,maybe\n", r"log.csv, row 7: 'maybe' is not an answer"),
        (f"{HEAD}\ns,a,85\n", r"row 2: '85' .*--full_credit"),
        (f"{HEAD}\ns,a,-1\n", r"row 2: '-1' is not an answer"),
        (f"{HEAD}\ns,a,1\ns,1\n", r"row 3: 's,1' has 2 cells, but the header has 3"),
        (f'{HEAD},note\ns,a,1,"oh\ns,b,0,\ns,c,0,\n', r"row 2: a quote .* never closes"),
        (f"{HEAD},date\ns,a,1,2024-01-05\ns,a,1,soon\n", r"row 3: 'soon' is not a date"),
        (f"{HEAD},date\ns,a,1,2024-02-30\n", r"row 2: '2024-02-30' is not a date"),
        (f"{HEAD},date\ns,a,1,5 March\n", r"row 2: '5 March' is not a date"),
        (f"{HEAD},time\ns,a,1,10:15\n", r"row 2: '10:15' is not a date"),
        (f"{HEAD},date\ns,a,1,13/01/2024\ns,a,1,01/13/2024\n", r"row 3: '01/13/2024' does not fit"),
        (f"{HEAD},date\ns,a,1,2024-01-05\ns,a,1,17\n", r"row 3: '17' is a number"),
        (f"{HEAD},propensity\ns,a,1,0\n", r"row 2: '0' is not a probability"),
        (f"{HEAD},propensity\ns,a,1,1\ns,a,1,1.2\n", r"row 3: '1.2' is not a probability"),
        (f"{HEAD},propensity\ns,a,1,1\ns,a,1,\n", r"row 3: the action probability is blank"),
        (f"{HEAD}\ns,a,1\nitem,user,correct\nb,t,1\n", r"row 3: a second header has 'item'"),
        (f"{HEAD},date\ns,a,1,01/02/2024 Thu\n", r"row 2: '01/02/2024 Thu' is ambiguous"),
        (f"{HEAD},date\ns,a,1,01/02/2024 3h\n", r"row 2: '01/02/2024 3h' is not a date"),
        (f"{HEAD}\n,a,1\n", r"no usable answers \(1 rows dropped: no student\)"),
        ('fold,uid,questions,responses\n0,1,"1,2,3","1,0"\n', r"row 2: 2 answers, but 3 entries"),
        ("2\n1,2\n1,0\n3\n1,2,3\n1,0\n2\n1,2\n1,1\n", r"row 6: 2 answers, but 3 entries"),
        ("2\n1,2\n1,0\n2\n1,2\n", r"row 5: the file ends inside"),
    ],
)
def test_bad_logs(log, message, load):
    with pytest.raises(UserError, match=message):
        load(log)


def test_the_row_is_right_deep_in_a_file(load):
    with pytest.raises(UserError, match="row 500002: 'x'"):
        load(f"{HEAD}\n" + "student,a,1\n" * 500_000 + "s,a,x\n")


@pytest.mark.parametrize("bad_row", ["s,a", "s,a,maybe"])
def test_an_error_leaves_no_thread_reading(bad_row, load, monkeypatch):
    """One that outlives Python turns the message into an abort."""
    streams, open_bytes = [], text.open_bytes

    def watched(path):
        stream = io.BufferedReader(open_bytes(path))
        streams.append(weakref.ref(stream))
        return stream

    monkeypatch.setattr(text, "open_bytes", watched)
    with pytest.raises(UserError, match="row 2") as caught:
        load(f"{HEAD}\n{bad_row}\n" + "student,a,1\n" * 2_000_000)
    assert caught.value and streams and not any(stream() for stream in streams)


def test_too_few_students(load):
    with pytest.raises(UserError, match=r"log.csv has too few students \(2\)"):
        load(f"{HEAD}\ns,a,1\nt,a,0\n").split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "studnet=user"}, "Did you mean student="),
        ({"columns": "student=who"}, "no column 'who'"),
        ({"date_order": "day"}, "--date_order must be one of"),
        ({"encoding": "klingon"}, "not a known encoding"),
        ({"encoding": "ascii"}, "not all ascii text"),
        ({"sample_students": -1}, "at least 0"),
        ({"q_matrix": "absent.csv"}, "absent.csv is not a file"),
    ],
)
def test_bad_options(options, message, load):
    with pytest.raises(UserError, match=message):
        load(f"{HEAD}\né,a,1\n", **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.xlsx", b"not a workbook"),
        ("log.parquet", b""),
        ("log.zip", b"PK"),
        ("log.csv", bytes(range(256)) * 9),
        ("log.csv", b"x" * 300_000),
        ("log.csv.gz", gzip.compress(b"user,item,correct\n" + b"s,a,1\n" * 9999)[:-20]),
    ],
    ids=["xlsx", "parquet", "zip", "binary", "one_long_cell", "cut_gzip"],
)
def test_broken_files(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=name):
        read(tmp_path / name)


def test_unknown_names_offer_the_nearest():
    with pytest.raises(UserError, match="Did you mean junyi_sim"):
        read("junyi-sim")


def test_a_folder_of_several_logs_asks_for_one(write, tmp_path):
    write("a.csv", f"{HEAD}\ns,a,1\n")
    assert read(tmp_path).num_students == 1
    write("b.csv", f"{HEAD}\ns,a,1\n")
    with pytest.raises(UserError, match=r"several possible logs \(a.csv, b.csv\)"):
        read(tmp_path)


def test_too_many_concepts(load):
    rows = "".join(f"s,{exercise},1\n" for exercise in range(limits.MAX_CONCEPTS + 1))
    with pytest.raises(UserError, match="10,001 concepts"):
        load(f"{HEAD}\n{rows}")
    with pytest.raises(UserError, match="an answer with 65 concepts"):
        load(f"user,skill,correct\ns,{';'.join(map(str, range(65)))},1\n")


def test_too_many_rows_are_refused_before_any_is_parsed(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    rows = "".join(f"{row % 50},a,1\n" for row in range(5000))
    with pytest.raises(UserError, match=r"more than 1,000 rows.*--sample_students"):
        read(write("log.csv", f"{HEAD}\ns,a,unreadable\n{rows}"))
    path = write("log.csv", f"{HEAD}\n{rows}")
    assert len(read(path, Source(sample_students=3)).correct) == 300
    path.write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(UserError, match="more than 1,000 rows"):
        read(path)


def test_a_file_that_must_be_read_whole_has_a_size_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_FILE_BYTES", 100)
    with pytest.raises(UserError, match="more than 100 bytes"):
        load("2\n1,2\n1,0\n" * 50)
