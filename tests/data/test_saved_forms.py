"""A log gives one result however it was saved."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from jaxtutor.data.load import read
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError


def changed(rows, column, change):
    body = [[*row[:column], change(row[column]), *row[column + 1 :]] for row in rows[1:]]
    return [rows[0], *body]


def decimal_commas(rows):
    for column in (3, 5):
        rows = changed(rows, column, lambda value: str(value).replace(".", ","))
    return rows


FORMS = {
    "semicolons": (decimal_commas, {"delimiter": ";"}),
    "tabs": (list, {"delimiter": "\t"}),
    "pipes": (list, {"delimiter": "|"}),
    "bom": (list, {"encoding": "utf-8-sig"}),
    "windows": (list, {"encoding": "cp1252", "lineterminator": "\r\n"}),
    "utf16": (list, {"encoding": "utf-16", "delimiter": "\t"}),
    "cr": (list, {"lineterminator": "\r"}),
    "quoted": (list, {"quoting": 1}),
    "loud_header": (lambda r: [[f" {h.upper().replace('_', ' ')} " for h in r[0]], *r[1:]], {}),
    "unit_in_header": (lambda r: [[*r[0][:4], "Timestamp (UTC)", r[0][5]], *r[1:]], {}),
    "padded_cells": (lambda r: [[f" {cell} " for cell in row] for row in r], {}),
    "empty_rows": (lambda r: [[], *r[:9], [], [""] * 6, ["  "], *r[9:], [], []], {}),
    "title": (lambda r: [["Student log, spring"], ["Time", "noon"], [], *r], {}),
    "wide_title": (lambda r: [["Results", *[""] * 5], *r], {"delimiter": ";"}),
    "trailing_separator": (lambda r: [r[0], *([*row, ""] for row in r[1:])], {}),
    "repeated_header": (lambda r: [*r[:30], r[0], *r[30:]], {}),
    "joined_with_bom": (lambda r: [*r[:30], ["\ufeff" + r[0][0].upper(), *r[0][1:]], *r[30:]], {}),
    "unusual_time_header": (lambda r: [[*r[0][:4], "finishedAt", r[0][5]], *r[1:]], {}),
    "date_and_moment": (
        lambda r: [[*r[0][:4], "time", r[0][5], "date"], *([*row, row[4].date()] for row in r[1:])],
        {},
    ),
    "date_and_start_time": (
        lambda r: (
            [[*r[0][:4], "Datum", "start_time", r[0][5]]]
            + [[*row[:4], row[4].date(), row[4].time(), row[5]] for row in r[1:]]
        ),
        {},
    ),
    "column_order": (lambda r: [row[::-1] for row in r], {}),
    "row_order": (lambda r: [r[0], *r[:0:-1]], {}),
    "remarks": (lambda r: [[*r[0], "note"], *([*row, 'a "b",\nc'] for row in r[1:])], {}),
    "words": (lambda r: changed(r, 3, lambda v: "Correct" if v == 1 else "INCORRECT"), {}),
    "booleans": (lambda r: changed(r, 3, lambda v: v == 1), {}),
    "percent": (lambda r: changed(r, 3, lambda v: f"{v:.0%}"), {}),
    "json_lists": (lambda r: changed(r, 2, lambda v: str(v.split("|"))), {}),
    "comma_lists": (lambda r: changed(r, 2, lambda v: v.replace("|", ",")), {}),
    "row_per_concept": (
        lambda r: [[*row[:2], c, *row[3:]] for row in r for c in row[2].split("|")],
        {},
    ),
    "date_and_duration": (
        lambda r: [[*r[0][:4], "date", r[0][5], "time"], *([*row, 12] for row in r[1:])],
        {},
    ),
    "date_and_time": (
        lambda r: (
            [[*r[0][:4], "Date", "Time", r[0][5]]]
            + [[*row[:4], row[4].date(), row[4].time(), row[5]] for row in r[1:]]
        ),
        {},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_log_equals_the_clean_one(form, clean_rows, write, load, assert_same):
    change, options = FORMS[form]
    assert_same(read(write("other.csv", change(clean_rows), **options)), load(clean_rows))


def seconds(date):
    return int(date.replace(tzinfo=datetime.UTC).timestamp())


@pytest.mark.parametrize(
    "spell",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.000 UTC",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y, %H:%M:%S",
        "%y/%m/%d %H:%M",
        "%Y/%m/%d %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y %I:%M:%S %p",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H:%M",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M",
        "%d/%m/%Y %Hh%M",
        "%d.%m.%Y %H.%M",
        "%d/%m/%Y (%a) %H:%M",
        lambda d: seconds(d) * 1000 ** (d.minute % 3),
        lambda d: (d + datetime.timedelta(hours=5.5)).strftime("%d/%m/%Y %H:%M +05:30"),
        lambda d: (d - datetime.timedelta(hours=4)).strftime("%Y-%m-%dT%H:%M:%S-04:00"),
        seconds,
        lambda d: seconds(d) * 1000,
        lambda d: seconds(d) * 10**6,
        lambda d: f"{seconds(d):,}",
        lambda d: seconds(d) / 86_400 + 25_569,
    ],
)
def test_every_date_spelling_gives_the_same_times(spell, clean_rows, load):
    expected = sorted(seconds(row[4]) for row in clean_rows[1:])
    write_date = spell if callable(spell) else lambda date: date.strftime(spell)
    np.testing.assert_array_equal(np.sort(load(changed(clean_rows, 4, write_date)).time), expected)


@pytest.mark.parametrize("spell", ["%d/%m/%Y %a", "%d/%m/%Y %I %p", "%d%m%Y", "%d-%b-%y"])
def test_dates_without_minutes_keep_the_order_of_day_and_month(spell, load):
    dates = [datetime.datetime(2024, 1, 13), datetime.datetime(2024, 2, 1)]
    rows = [["user", "item", "correct", "date"], *(["s", "a", 1, d.strftime(spell)] for d in dates)]
    assert list(load(rows).time) == list(map(seconds, dates))


def test_quotes_after_a_space_are_not_part_of_an_id(load):
    assert list(load('user, item, correct\n"s", "a", 1\n').exercise_ids) == ["a"]


def test_ambiguous_dates_name_the_flag_that_settles_them(load):
    log = "user,item,correct,date\ns,a,1,01/02/2024\ns,b,1,02/01/2024\n"
    with pytest.raises(UserError, match=r"log.csv, row 2: '01/02/2024' is ambiguous.*order=dmy"):
        load(log)
    assert list(load(log, date_order="dmy").exercise) == [1, 0]
    assert list(load(log, date_order="mdy").exercise) == [0, 1]


def test_one_late_date_settles_the_order_of_a_long_file(load):
    rows = "s,a,1,02/01/2024\n" * 300_000 + "s,b,1,13/01/2024\n"
    times = load("user,item,correct,date\n" + rows).time
    assert times[-1] - times[0] == 11 * 86_400


@pytest.mark.parametrize(
    ("encoding", "concepts"),
    [
        ("gbk", ["分数加法", "乘法原理", "物品搭配"]),
        ("gbk", ["刘莉", "郭海燕", "朱秀英", "陈斌", "孙丽丽"]),
        ("big5", ["分數加法", "和差問題", "數量關係"]),
        ("cp1251", ["Дроби", "Уравнения", "Проценты"]),
        ("cp1252", ["División", "Año", "Problème", "Frações", "Søren"]),
        ("cp1253", ["Κλάσματα", "Εξισώσεις", "Γεωμετρία"]),
        ("cp1256", ["الكسور", "المعادلات", "النسبة"]),
        ("cp932", ["分数のたし算", "方程式", "図形"]),
        ("utf-8", ["℃ ㎡ № ✅", "數", "é"]),
    ],
)
def test_code_pages(encoding, concepts, write):
    rows = [["student", "concept", "correct"], *([s, c, 1] for s in "abc" for c in concepts)]
    assert set(read(write("log.csv", rows, encoding)).concept_ids) == set(concepts)


@pytest.mark.parametrize(
    ("encoding", "concepts"),
    [
        ("cp1250", ["Ułamki", "Potęgi", "Kąty"]),
        ("cp1250", ["Sčítání", "Dělení", "Čtyřúhelník"]),
        ("cp1254", ["Üslü say\u0131lar", "Doğrular", "Çarpma"]),
        ("cp1255", ["שברים", "משוואות", "אחוזים"]),
        ("cp949", ["분수의 덧셈", "방정식", "도형"]),
        ("cp866", ["Дроби", "Уравнения", "Проценты"]),
    ],
)
def test_any_other_code_page_can_be_named(encoding, concepts, write):
    rows = [["student", "concept", "correct"], *(["s", concept, 1] for concept in concepts)]
    path = write("log.csv", rows, encoding)
    assert set(read(path, Source(encoding=encoding)).concept_ids) == set(concepts)


def test_an_accent_after_megabytes_of_ascii(write):
    path = write("log.csv", "user,skill,correct\n" + "s,a,1\n" * 400_000 + "s,Brüche,0\n", "cp1252")
    assert list(read(path).concept_ids) == ["a", "Brüche"]


@pytest.mark.parametrize("kind", ["frame", "parquet", "xlsx", "gzip", "bz2", "zstd"])
def test_other_containers(kind, clean_rows, tmp_path, write, load, assert_same):
    frame = pd.DataFrame(clean_rows[1:], columns=clean_rows[0])
    log = tmp_path / f"log.{kind}"
    if kind == "frame":
        log = frame.assign(concept=frame.concept.str.split("|")).set_index("student_id")
    elif kind == "parquet":
        frame.astype({"concept": "category"}).to_parquet(log)
    elif kind == "xlsx":
        with pd.ExcelWriter(log) as book:
            pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="Notes")
            frame.to_excel(book, sheet_name="Log", startrow=2, startcol=1, index=False)
    else:
        with pa.output_stream(log, compression=kind) as stream:
            stream.write(write("plain.csv", clean_rows).read_bytes())
    assert_same(read(log), load(clean_rows))


def test_merged_cells_belong_to_every_row(clean_rows, tmp_path, load, assert_same):
    frame = pd.DataFrame(clean_rows[1:], columns=clean_rows[0])
    frame.set_index(["student_id", "exercise_id"]).sort_index().to_excel(tmp_path / "log.xlsx")
    assert_same(read(tmp_path / "log.xlsx"), load(clean_rows))


def test_stray_bytes_in_an_unread_column_do_no_harm(tmp_path):
    (tmp_path / "log.csv").write_bytes(
        b"user,item,correct,typed\n" + b"s,a,1,\xbd\n" * 200_000 + b"Zo\xc3\xab,b,0,\x81\x98\xff\n"
    )
    assert list(read(tmp_path / "log.csv").student_ids) == ["s", "Zoë"]


def test_two_fitting_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        for name in ("May", "June"):
            frame = pd.DataFrame({"user": [name], "item": [1], "correct": [1]})
            frame.to_excel(book, sheet_name=name)
    with pytest.raises(UserError, match="--sheet"):
        read(tmp_path / "log.xlsx")
    with pytest.raises(UserError, match="no sheet 'July'"):
        read(tmp_path / "log.xlsx", Source(sheet="July"))
    assert list(read(tmp_path / "log.xlsx", Source(sheet="June")).student_ids) == ["June"]


def test_a_frame_may_be_indexed_by_one_of_its_columns():
    frame = pd.DataFrame({"user": ["a", "b"], "skill": "x", "correct": 1})
    assert list(read(frame.set_index("user", drop=False)).student_ids) == ["a", "b"]


def test_gaps_in_a_frame_do_not_retype_ids():
    frame = pd.DataFrame({"user": [1, "b", 3], "skill": [7, 8, None], "correct": [True, 0, 1.0]})
    data = read(frame)
    assert (list(data.student_ids), list(data.concept_ids)) == (["1", "b"], ["7", "8"])
