import threading
from decimal import Decimal

import psycopg
from psycopg.errors import InFailedSqlTransaction, InsufficientPrivilege, QueryCanceled
from suite import ANALYST, BY_TOWN, DIRECT, EXACT, MIXED, RAW_ROWS, check_town_counts, raises, run, same


def mixed(connection, **options):
    cursor = connection.execute(MIXED.format("%s", "%s"), ("book", Decimal("12.5")), **options)
    return [(column.name, column.type_code) for column in cursor.description], cursor.fetchall()


def test_public_and_private_statements_share_a_transaction():
    with psycopg.connect(ANALYST) as connection:
        notices = []
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        same(connection.execute("SELECT tags FROM towns WHERE name = %s", ("Ölm",)).fetchall(), [(["ö"],)])
        check_town_counts(connection.execute(BY_TOWN).fetchall())
        same(connection.info.transaction_status.name, "INTRANS")
        same(len(notices), 1)


def test_text_and_binary_results_equal_plain_postgres():
    with psycopg.connect(EXACT) as exact, psycopg.connect(DIRECT) as direct:
        for binary in (False, True):
            same(mixed(exact, binary=binary), mixed(direct, binary=binary))


def test_a_private_query_is_prepared_after_five_runs():
    with psycopg.connect(EXACT) as exact, psycopg.connect(DIRECT) as direct:
        for _ in range(8):
            same(mixed(exact), mixed(direct))
        exact.rollback()  # Deallocates every prepared statement.
        same(mixed(exact, prepare=True), mixed(direct))


def test_a_refusal_fails_the_transaction_until_rollback():
    with psycopg.connect(ANALYST) as connection:
        with raises(InsufficientPrivilege) as caught:
            connection.execute(RAW_ROWS)
        assert caught[0].diag.message_hint
        with raises(InFailedSqlTransaction):
            connection.execute(BY_TOWN)
        connection.rollback()
        check_town_counts(connection.execute(BY_TOWN).fetchall())


def test_a_savepoint_contains_a_refusal():
    with psycopg.connect(ANALYST) as connection, connection.transaction():
        with raises(InsufficientPrivilege), connection.transaction():
            connection.execute(RAW_ROWS)
        check_town_counts(connection.execute(BY_TOWN).fetchall())


def test_pipeline_mode_mixes_statements_and_recovers():
    with psycopg.connect(ANALYST, autocommit=True) as connection:
        with connection.pipeline():
            cursors = [connection.execute(sql) for sql in ("SELECT 1", BY_TOWN, "SELECT count(*) FROM towns")]
        same(cursors[0].fetchall(), [(1,)])
        check_town_counts(cursors[1].fetchall())
        same(cursors[2].fetchall(), [(4,)])
        with raises(InsufficientPrivilege), connection.pipeline():
            connection.execute(RAW_ROWS)
        same(connection.execute("SELECT 2").fetchall(), [(2,)])


def test_a_named_cursor_pages_and_scrolls_through_one_answer():
    with psycopg.connect(ANALYST) as connection:
        connection.execute("SET privacy_answer_ttl = 0")
        with connection.cursor("counts", scrollable=True) as cursor:
            cursor.execute(BY_TOWN)
            same([column.name for column in cursor.description], ["town", "n"])
            rows = cursor.fetchmany(3) + cursor.fetchall()
            check_town_counts(rows)
            cursor.scroll(0, mode="absolute")
            same(cursor.fetchall(), rows)
            same(connection.execute("SELECT count(*) FROM pg_cursors WHERE name = 'counts'").fetchone(), (1,))


def test_a_named_cursor_takes_parameters_and_gives_binary():
    with psycopg.connect(EXACT) as exact, psycopg.connect(DIRECT) as direct:
        with exact.cursor("mixed", binary=True) as cursor:
            cursor.execute(MIXED.format("%s", "%s"), ("book", Decimal("12.5")))
            same(list(cursor), mixed(direct)[1])


def test_copy_gives_the_noised_answer():
    with psycopg.connect(ANALYST) as connection:
        with connection.cursor().copy(f"COPY ({BY_TOWN}) TO STDOUT (FORMAT binary)") as copy:
            copy.set_types(["text", "int8"])
            check_town_counts(list(copy.rows()))


def test_set_config_takes_its_value_as_a_parameter():
    with psycopg.connect(ANALYST) as connection:
        connection.execute("SELECT set_config('pac_mi', %s, true)", ("0.001",))
        same(connection.execute("SHOW pac_mi").fetchone(), ("0.001",))
        with raises(psycopg.Error):
            connection.execute("SELECT set_config('pac_mi', %s, true)", ("0",))
            connection.execute(BY_TOWN)


def test_startup_options_may_only_tighten():
    with psycopg.connect(ANALYST, options="-c pac_mi=0.001 -c TimeZone=Asia/Tokyo") as connection:
        row = connection.execute("SELECT current_setting('pac_mi'), current_setting('TimeZone')").fetchone()
        same(row, ("0.001", "Asia/Tokyo"))
    for option in ("pac_mi=0", "standard_conforming_strings=off", "debug_print_plan=on"):
        with raises(psycopg.OperationalError):
            psycopg.connect(ANALYST, options=f"-c {option}")


def test_cancel_stops_a_statement():
    with psycopg.connect(ANALYST, autocommit=True) as connection:
        stopped = threading.Event()

        def keep_cancelling():
            while not stopped.wait(0.2):
                connection.cancel()

        canceller = threading.Thread(target=keep_cancelling)
        canceller.start()
        try:
            with raises(QueryCanceled):
                connection.execute("SELECT pg_sleep(20)")
        finally:
            stopped.set()
            canceller.join()
        same(connection.execute("SELECT 1").fetchone(), (1,))


run(globals())
