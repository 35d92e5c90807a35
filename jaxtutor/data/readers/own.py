"""Finds the columns of a user's own log, and the rules to read it by."""

import difflib
import functools
import re

import numpy as np

from jaxtutor.data.assemble import Log
from jaxtutor.data.readers.layout import Beside, Layout, Positions
from jaxtutor.data.source import Source
from jaxtutor.data.table import Table, names
from jaxtutor.errors import UserError


def _ids(words: str, *suffixes: str) -> list[str]:
    return [word + suffix for word in words.split() for suffix in ("id", "ids", "", *suffixes)]


# Each role's usual headers, as `table.key` writes them. The first that a table has is taken.
HEADERS = {
    "student": _ids("student user learner anonstudent pupil participant", "number", "no", "name")
    + names("uid uuid sid 学生 学生id 学号 用户 用户id 學生 學號"),
    "exercise": _ids("exercise question problem item task", "name", "number", "no")
    + names("qid pid 题目 题目id 题号 习题 題目 題號"),
    "concept": _ids("concept skill kc knowledgecomponent", "s", "name", "names")
    + _ids("tag topic", "s")
    + names("kcdefault 知识点 知识点id 知識點 技能"),
    "correct": names(
        "correct iscorrect correctness answeredcorrectly correctfirstattempt wascorrect isright "
        "outcome result score response responses success label credit 正确 是否正确 对错 得分 正確"
    ),
    "time": names(
        "timestamp timestamps datetime starttime answeredat submittedat createdat dateanswered "
        "timedone timestampms timestamputc unixtime ts eventtime logtime submittime submissiontime "
        "startedat attemptedat completedat answerdate attemptdate submitted created date time "
        "endtime datum zeit fecha 时间 答题时间 提交时间 時間 日期"
    ),
    "order": names("orderid order sequencenumber"),
    "answer_id": names("interactionid orderid logid eventid"),
    "action_prob": names("actionprob actionprobability propensity pscore behaviorprob"),
    "concept_name": names("conceptname skillname kcname"),
}
ALL_HEADERS = [name for usual in HEADERS.values() for name in usual]


def layout(table: Table, chosen: dict[str, str]) -> Layout:
    """The rules for a table that no publisher wrote."""
    finish = None if "time" in chosen else functools.partial(_refuse_durations, table.origin)
    return Layout({}, separator="auto", merge="auto", finish=finish)


def _refuse_durations(origin: str, log: Log, beside: Beside, source: Source) -> None:
    """A "time" of small numbers may be the time taken, and sorting by it would shuffle the log."""
    time, header, ids = log.rows.numbers.get("time"), log.columns.get("time", ""), log.rows.ids
    if time is None or np.nanmax(time) > 1e8 or re.search("(?i)stamp|^ts$", header):
        return
    student = ids["student"].codes
    order = np.argsort(student, kind="stable")
    steps = np.diff(time[order])[np.diff(student[order]) == 0]
    if min((steps < 0).sum(), (steps > 0).sum()) <= len(steps) / 50:
        return
    # A count of steps, once sorted, rises evenly from one answer to the next.
    order = np.lexsort((time, student))
    item = (ids.get("exercise") or ids.get("concept") or ids["student"]).codes[order]
    gaps = np.diff(time[order])
    gaps = gaps[(np.diff(student[order]) == 0) & ((gaps != 0) | (np.diff(item) != 0))]
    if not np.median(gaps) > 0 or np.mean(gaps == np.median(gaps)) < 0.8:
        raise UserError(
            f"{origin}: the column {header!r} goes up and down, so it may be the time taken and "
            f"not when an answer was given. Sort by it with --columns='time={header}', or keep "
            "the file's order with --columns=time="
        )


def parse_columns(flag: str) -> dict[str, str]:
    """`--columns` as role to header. An empty header switches the role off."""
    chosen = {}
    for part in re.split(r",(?=\s*\w+\s*=)", flag.strip(", ")) if flag.strip() else ():
        role, equals, header = (piece.strip() for piece in part.partition("="))
        if not equals or role.lower() not in HEADERS:
            close = difflib.get_close_matches(role.lower(), HEADERS, 1)
            raise UserError(
                f"--columns: {part!r} is not ROLE=HEADER. "
                + (f"Did you mean {close[0]}=? " if close else "")
                + f"The roles are {', '.join(HEADERS)}."
            )
        chosen[role.lower()] = header
    return chosen


def positions(table: Table, chosen: dict[str, str], known: Positions) -> Positions:
    """Each role's columns: as `chosen`, else as in a `known` layout, else by the usual names."""
    found = {role: [table.require(header)] for role, header in chosen.items() if header}
    if known:
        return {role: group for role, group in known.items() if role not in chosen} | found
    taken = tuple(group[0] for group in found.values())
    for role in HEADERS.keys() - chosen.keys():
        if (position := table.first_of(HEADERS[role], taken)) is not None:
            found[role] = [position]
    date, clock = (table.first_of([name], taken) for name in ("date", "time"))
    if date is not None and clock is not None and "time" not in chosen and found["time"] == [date]:
        found["time"] = [date, clock]
    if found.get("concept_name") == found.get("concept"):
        found.pop("concept_name", None)
    lacking = [role for role in ("student", "correct") if role not in found]
    if not found.keys() & {"exercise", "concept"}:
        lacking.append("exercise")
    if lacking:
        example = ",".join(f"{role}=HEADER" for role in lacking)
        raise table.missing(
            f"no column for {' or '.join(lacking)}", f"Name it with --columns={example}."
        )
    return {role: found[role] for role in HEADERS if role in found}
