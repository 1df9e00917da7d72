"""Reads SQL that may be only half typed."""

import re

KEYWORDS = """
    SELECT DISTINCT FROM WHERE JOIN LEFT INNER CROSS OUTER USING ON AS AND OR NOT IN IS GROUP BY
    HAVING ORDER ASC DESC LIMIT OFFSET UNION ALL EXCEPT INTERSECT WITH RECURSIVE CASE WHEN THEN ELSE
    END BETWEEN EXISTS NULL LIKE OVER PARTITION CAST COUNT SUM AVG MIN MAX COALESCE ROUND
    INSERT INTO VALUES UPDATE SET DELETE CREATE ALTER ADD DROP TABLE VIEW INDEX PRIMARY KEY BEGIN
    COMMIT ROLLBACK SHOW TABLES DESCRIBE
""".split()  # noqa: SIM905
_CLOSED = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|`[^`]*`""", re.DOTALL)


def is_complete(code: str) -> bool:
    rest = _CLOSED.sub("", code)
    return not re.search(r"""['"`]|/\*""", rest) and rest.count("(") <= rest.count(")")


def ends_a_statement(code: str) -> bool:
    return _CLOSED.sub(lambda found: "" if found[0][0] in "-/" else "x", code).rstrip()[-1:] == ";"


def table_behind(alias: str, code: str) -> str:
    """The table that `code` calls `alias`, or else `alias` itself."""
    pattern = rf"(?:\bFROM\s|\bJOIN\s|\bUPDATE\s|,)\s*(\w+)\s+(?:AS\s+)?{re.escape(alias)}\b(?!\.)"
    found = re.search(pattern, _CLOSED.sub(" ", code), re.IGNORECASE)
    return found[1] if found else alias
