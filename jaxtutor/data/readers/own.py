"""Finds the columns of a user's own log, and the rules to read it by."""

import difflib
import functools
import re

import numpy as np

from jaxtutor.data.assemble import Log
from jaxtutor.data.readers.layout import Beside, Layout, Positions
from jaxtutor.data.source import Source
from jaxtutor.data.tables import Table, names
from jaxtutor.errors import UserError


def _ids(words: str, *suffixes: str) -> list[str]:
    return [word + suffix for word in words.split() for suffix in ("id", "ids", "", *suffixes)]


# Each role's usual headers, as `tables.key` writes them. The first that a table has is taken.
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
        "timedone timestampms unixtime ts time date endtime 时间 答题时间 時間 日期"
    ),
    "order": names("orderid order sequencenumber"),
    "answer_id": names("interactionid orderid logid eventid"),
    "action_prob": names("actionprob actionprobability propensity pscore behaviorprob"),
    "concept_name": names("conceptname skillname kcname"),
}
ALL_HEADERS = [name for usual in HEADERS.values() for name in usual]


def layout(table: Table, chosen: dict[str, str]) -> Layout:
    """The rules for a table that no publisher wrote."""
    vague = "time" not in chosen and table.first_of(HEADERS["time"]) == table.first_of(["time"])
    finish = functools.partial(_refuse_durations, table.origin) if vague else None
    return Layout({}, separator="auto", merge="auto", finish=finish)


def _refuse_durations(origin: str, log: Log, beside: Beside, source: Source) -> None:
    """A column called just "time" may be the time taken, and sorting by it would shuffle a log."""
    time, student = log.rows.numbers.get("time"), log.rows.ids["student"].codes
    if time is None or np.nanmax(time) > 1e8:
        return
    order = np.argsort(student, kind="stable")
    steps = np.diff(time[order])[np.diff(student[order]) == 0]
    if min((steps < 0).sum(), (steps > 0).sum()) > len(steps) / 4:
        raise UserError(
            f"{origin}: the column 'time' goes up and down, so it may be the time taken and not "
            "when an answer was given. Sort by it with --columns=time=time, or keep the file's "
            "order with --columns=time="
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
    if "time" not in chosen and {"date", "time"} <= set(table.keys):
        date, clock = table.require("date"), table.require("time")
        if found.get("time") == [clock] and date not in taken:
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
