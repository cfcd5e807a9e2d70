"""What the Python suites share. The tables are described in shop.ts."""

import asyncio
import contextlib
import os
import traceback

ANALYST, EXACT, DIRECT = (os.environ[name] for name in ("ANALYST_URL", "EXACT_URL", "DIRECT_URL"))

BY_TOWN = "SELECT town, count(*) AS n FROM people GROUP BY 1 ORDER BY 1"
RAW_ROWS = "SELECT name FROM people"
MIXED = """
    SELECT date_trunc('month', made)::date AS month, count(*) AS n, sum(amount) AS total, sum(weight) AS weight
    FROM purchases WHERE kind = {} AND amount > {} GROUP BY 1 ORDER BY 1"""


def same(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def check_town_counts(rows):
    """Six standard errors, so a false failure comes about once in 1e8."""
    same([town for town, _ in rows], ["Ash", "Birch", "Cedar", "Ölm"])
    assert all(abs(n - 5000) < 3500 for _, n in rows), rows
    assert any(n != 5000 for _, n in rows), "no noise"


@contextlib.contextmanager
def raises(kind):
    caught = []
    try:
        yield caught
    except kind as error:
        caught.append(error)
    assert caught, f"expected {kind.__name__}"


def run(namespace):
    for name, test in list(namespace.items()):
        if not name.startswith("test_"):
            continue
        try:
            asyncio.run(test()) if asyncio.iscoroutinefunction(test) else test()
            print(f"{name}\tok")
        except Exception:
            print(f"{name}\t{' '.join(traceback.format_exc().split())}")
