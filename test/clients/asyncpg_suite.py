import asyncio
import contextlib
import datetime
import io
from decimal import Decimal

import asyncpg
from suite import ANALYST, BY_TOWN, DIRECT, EXACT, MIXED, RAW_ROWS, check_town_counts, raises, run, same


@contextlib.asynccontextmanager
async def connect(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


async def test_a_private_query_comes_back_noised():
    async with connect(ANALYST) as connection:
        check_town_counts(await connection.fetch(BY_TOWN))


async def test_descriptions_and_binary_values_equal_plain_postgres():
    async with connect(EXACT) as exact, connect(DIRECT) as direct:
        ours, plain = [await connection.prepare(MIXED.format("$1", "$2")) for connection in (exact, direct)]
        same(ours.get_parameters(), plain.get_parameters())
        same(ours.get_attributes(), plain.get_attributes())
        for arguments in (("book", Decimal("12.5")), ("tool", Decimal(0)), (None, Decimal(0))):
            same(await ours.fetch(*arguments), await plain.fetch(*arguments))


async def test_date_and_array_parameters_are_binary():
    sql = "SELECT count(*) FROM people WHERE joined >= $1 AND town = ANY ($2)"
    arguments = (datetime.date(2024, 2, 1), ["Ash", "Ölm"])
    async with connect(EXACT) as exact, connect(DIRECT) as direct:
        same(await exact.fetchval(sql, *arguments), await direct.fetchval(sql, *arguments))


async def test_a_single_value_is_fetched_with_a_row_limit():
    async with connect(ANALYST) as connection:
        same(await connection.fetchval(BY_TOWN), "Ash")
        same(await connection.fetchval("SELECT name FROM towns ORDER BY 1"), "Ash")


async def test_unknown_types_are_looked_up():
    async with connect(ANALYST) as connection:
        row = await connection.fetchrow("SELECT tier, ARRAY[tier], t FROM towns t WHERE name = 'Birch'")
        same((row[0], row[1], row[2]["area"]), ("plus", ["plus"], Decimal(20)))
        # Later releases of the driver switch jit off around that look-up.
        await connection.fetchrow("SELECT current_setting('jit') AS cur, set_config('jit', 'off', false) AS new")
        same(await connection.fetchval("SELECT set_config('jit', $1, false)", "on"), "on")


async def test_a_cursor_pages_with_other_statements_in_between():
    async with connect(ANALYST) as connection, connection.transaction():
        cursor = await connection.cursor(BY_TOWN)
        first = await cursor.fetch(3)
        same(await connection.fetchval("SELECT count(*) FROM towns"), 4)
        check_town_counts(first + await cursor.fetch(3))
        same(len([row async for row in connection.cursor("SELECT generate_series(1, 120)")]), 120)


async def test_a_refusal_leaves_the_connection_usable():
    async with connect(ANALYST) as connection:
        with raises(asyncpg.InsufficientPrivilegeError) as caught:
            async with connection.transaction():
                await connection.fetch(RAW_ROWS)
        assert caught[0].hint
        check_town_counts(await connection.fetch(BY_TOWN))


async def test_the_pool_resets_privacy_settings():
    async with asyncpg.create_pool(ANALYST, min_size=1, max_size=1) as pool:
        default = await pool.fetchval("SHOW pac_mi")
        async with pool.acquire() as connection:
            await connection.execute("SET pac_mi = 0.001")
            same(await connection.fetchval("SHOW pac_mi"), "0.001")
        same(await pool.fetchval("SHOW pac_mi"), default)
        check_town_counts(await pool.fetch(BY_TOWN))


async def test_copy_gives_the_noised_answer():
    async with connect(ANALYST) as connection:
        output = io.BytesIO()
        await connection.copy_from_query(BY_TOWN, output=output, format="csv")
        rows = [line.split(",") for line in output.getvalue().decode().splitlines()]
        check_town_counts([(town, int(n)) for town, n in rows])


async def test_an_admin_loads_rows_in_bulk():
    async with connect(EXACT) as connection:
        await connection.execute("CREATE TABLE loaded (n int)")
        await connection.executemany("INSERT INTO loaded VALUES ($1)", [(n,) for n in range(100)])
        await connection.copy_records_to_table("loaded", records=[(n,) for n in range(100)])
        same(await connection.fetchval("SELECT sum(n) FROM loaded"), 9900)


async def test_a_timeout_cancels_the_statement():
    async with connect(ANALYST) as connection:
        with raises(asyncio.TimeoutError):
            await connection.fetch("SELECT pg_sleep(20)", timeout=0.5)
        same(await connection.fetchval("SELECT 1", timeout=15), 1)


run(globals())
