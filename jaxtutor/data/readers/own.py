"""Finds the columns of a user's own log, and the rules to read it by."""

import difflib
import functools
import re

from jaxtutor.data.assemble import Log
from jaxtutor.data.readers import ordering
from jaxtutor.data.readers.layout import Beside, Layout, Positions
from jaxtutor.data.source import Source
from jaxtutor.data.table import Table, names
from jaxtutor.errors import UserError


def _ids(words: str, *suffixes: str) -> list[str]:
    """Ids come before the bare words, whose columns may hold names or text that are not unique."""
    tiers = (("id", "ids"), ("", *suffixes))
    return [word + suffix for tier in tiers for word in words.split() for suffix in tier]


# Each role's usual headers, as `table.key` writes them. The first that a table has is taken.
HEADERS = {
    "student": _ids("student user learner anonstudent pupil participant", "number", "no")
    + names("uid sid studentname username learnername pupilname participantname uuid")
    + names("学生id 学号 用户id 學號 学生 用户 學生"),
    "exercise": _ids("exercise question problem item", "name", "number", "no")
    + _ids("task", "name", "number", "no")
    + names("qid pid 题目id 题号 題號 题目 习题 題目"),
    "concept": _ids("concept skill kc knowledgecomponent", "s", "name", "names")
    + _ids("tag topic", "s")
    + names("kcdefault 知识点 知识点id 知識點 技能"),
    "correct": names(
        "iscorrect answeredcorrectly wascorrect isright correct correctness correctfirstattempt "
        "outcome result score success label credit response responses 正确 是否正确 对错 得分 正確"
    ),
    "time": names(
        "timestamp timestamps datetime starttime answeredat submittedat dateanswered timedone "
        "timestampms timestamputc unixtime ts eventtime logtime submittime submissiontime "
        "startedat attemptedat completedat answerdate attemptdate submitted createdat created "
        "time date endtime zeit uhrzeit datum hora fecha 答题时间 提交时间 时间 時間 日期"
    ),
    "order": names("orderid order sequencenumber"),
    "answer_id": names("interactionid orderid logid eventid"),
    "action_prob": names("actionprob actionprobability propensity pscore behaviorprob"),
    "concept_name": names("conceptname skillname kcname"),
}
ALL_HEADERS = [name for usual in HEADERS.values() for name in usual]


_DATES = names("answerdate attemptdate dateanswered date datum fecha 日期")
# Headers that show that a column of answers may hold something else.
_RIVALS = {
    "response responses": "correctanswer correctresponse answerkey key solution grade mark points",
    "score": "maxscore maxpoints pointspossible outof fullscore",
}
_CLOCK = r"(?i)^(上午|下午)? ?\d\d?(:\d\d|h\d\d$|\s?[ap]\.?m\.?$)"
_MOMENT = r"(?i)\d+[-/.年]\d+[-/.月]\d+|\d[ -][a-z]{3,9}[ -]\d\d|[a-z]{3} \d\d?,? \d{4}|^1\d{9}"


def layout(table: Table, chosen: dict[str, str]) -> Layout:
    """The rules for a table that no publisher wrote."""
    finish = functools.partial(_refuse_false_order, table.origin, chosen)
    return Layout({}, separator="auto", merge="auto", finish=finish)


def _refuse_false_order(
    origin: str, chosen: dict[str, str], log: Log, beside: Beside, source: Source
) -> None:
    """Sorting by a column that only looks like the order would shuffle the log."""
    if "time" not in chosen:
        ordering.refuse_durations(origin, log)
    if "order" not in chosen:
        ordering.refuse_restarts(origin, log)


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
    found = {role: _named(table, role, header) for role, header in chosen.items() if header}
    if known:
        return {role: group for role, group in known.items() if role not in chosen} | found
    taken = tuple(group[0] for group in found.values())
    for role in (role for role in HEADERS if role not in chosen):
        if (position := _recognised(table, role, taken)) is not None:
            found[role] = [position]
    if "time" not in chosen and (time := _time(table, found, taken)):
        found["time"] = time
    if "concept" not in chosen and (numbered := numbered_concepts(table)):
        raise UserError(
            f"{table.origin}, row {table.header_row}: several columns hold concepts. Read all "
            f"with --columns='concept={'+'.join(numbered)}', or name one."
        )
    if "correct" not in chosen and "correct" in found:
        _refuse_doubtful_answers(table, found["correct"][0])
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


def _named(table: Table, role: str, header: str) -> list[int]:
    """A column, or for a role that can have parts, several with + between them."""
    most = {"time": 2, "student": 9, "exercise": 9, "concept": 64}.get(role, 1)
    parts = [part.strip() for part in header.split("+")]
    whole = header in table.header or len(parts) > most or None in map(table.find, parts)
    return [table.require(name) for name in ([header] if whole else parts)]


def _recognised(table: Table, role: str, taken: tuple[int, ...]) -> int | None:
    """The role's first usual column. One that starts empty must not hide another that is filled."""
    fitting = table.all_of(HEADERS[role], taken)
    first = next(fitting, None)
    if first is None or role not in ("exercise", "concept", "time") or table.preview(first):
        return first
    if (filled := next(filter(table.preview, fitting), None)) is not None:
        raise UserError(
            f"{table.origin}, row {table.header_row}: {table.header[first]!r} starts empty, and "
            f"{table.header[filled]!r} does not. Pick one with --columns={role}=HEADER."
        )
    return first


def _holds(table: Table, position: int, pattern: str) -> bool:
    cells = table.preview(position)
    return 2 * sum(bool(re.search(pattern, cell)) for cell in cells) > len(cells)


def _time(table: Table, found: Positions, taken: tuple[int, ...]) -> list[int]:
    """One column of moments, or a date and its time of day."""
    if "time" not in found:
        used = [position for group in found.values() for position in group]
        dated = [
            position
            for position, name in enumerate(table.header)
            if position not in used
            and re.search(r"(?i)time|date|day|when|stamp|[_ ](at|on)$|(?-i:[a-z]At$)", name)
            and not re.search(r"(?i)birth|due|deadline|enrol|regist|join|export|updat", name)
            and _holds(table, position, _MOMENT)
        ]
        if len(dated) > 1:
            raise table.missing(
                f"{' or '.join(table.header[p] for p in dated)} may be the time of an answer",
                "Name it with --columns=time=HEADER, or keep the file's order with an empty one.",
            )
        return dated
    first, date = found["time"][0], table.first_of(_DATES, taken)
    if date is None or not table.preview(date) or (first != date and _holds(table, first, _MOMENT)):
        return [first]
    for clock in table.all_of(HEADERS["time"], (*taken, date)):
        if _holds(table, clock, _CLOCK) and not _holds(table, clock, "^0?0:00(:00)?$"):
            break
    else:
        # Beside a date, a "time" that is neither a moment nor a time of day is the time taken.
        return [first if re.search("stamp|^ts$", table.keys[first]) else date]
    day, header = table.header[date], table.header[clock]
    if _holds(table, clock, r"^0?[01]:\d\d(:\d\d)?$") and not _holds(table, date, ":(?!00)"):
        raise UserError(
            f"{table.origin}: {table.preview(clock)[0]!r} under {header!r} may be the time taken "
            f"or the time of day. Settle it with --columns='time={day}' or "
            f"--columns='time={day}+{header}'."
        )
    return [date, clock]


def numbered_concepts(table: Table) -> list[str]:
    """Headers such as skill and skill_2, or kc1 and kc2, of which one alone would lose concepts."""
    for word in ("concept", "skill", "kc", "tag"):
        pattern = re.compile(rf"{word}(id)?\d*")
        headers = [h for h, k in zip(table.header, table.keys, strict=True) if pattern.fullmatch(k)]
        if len(headers) > 1 and any(header[-1].isdigit() for header in headers):
            return headers
    return []


def _refuse_doubtful_answers(table: Table, position: int) -> None:
    for headers, rivals in _RIVALS.items():
        rival = table.first_of(names(rivals)) if table.keys[position] in names(headers) else None
        if rival is not None and not set(table.preview(rival)) <= {"1", "1.0"}:
            header = table.header[position]
            raise UserError(
                f"{table.origin}, row {table.header_row}: beside {table.header[rival]!r}, "
                f"{header!r} may not say whether an answer is right. Name the column that does "
                f"with --columns=correct=HEADER; a score is right if it equals --full_credit."
            )
