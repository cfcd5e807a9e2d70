import pandas
import sqlalchemy
from sqlalchemy import func, select, text
from suite import ANALYST, BY_TOWN, DIRECT, EXACT, MIXED, check_town_counts, raises, run, same

analyst, exact, direct = (
    sqlalchemy.create_engine("postgresql+psycopg2:" + url.partition(":")[2], pool_pre_ping=True)
    for url in (ANALYST, EXACT, DIRECT)
)


def reflect(name):
    return sqlalchemy.Table(name, sqlalchemy.MetaData(), autoload_with=analyst)


def test_the_inspector_sees_private_tables_as_plain_postgres_does():
    def describe(engine):
        inspector = sqlalchemy.inspect(engine)
        return [
            sorted(inspector.get_table_names()),
            inspector.get_view_names(),
            inspector.get_enums(),
            inspector.get_table_comment("people"),
            repr(inspector.get_columns("purchases")),
            inspector.get_pk_constraint("purchases"),
            inspector.get_foreign_keys("purchases"),
            inspector.get_indexes("purchases"),
            inspector.get_unique_constraints("purchases"),
            inspector.get_check_constraints("purchases"),
        ]

    same(describe(analyst), describe(direct))
    same(describe(analyst)[0], ["people", "purchases", "towns"])


def test_a_query_built_on_reflected_tables_equals_plain_postgres():
    people, purchases = reflect("people"), reflect("purchases")
    query = (
        select(people.c.town, func.count().label("n"), func.sum(purchases.c.amount).label("total"))
        .join_from(people, purchases, people.c.id == purchases.c.person_id)
        .where(people.c.age.between(30, 50), purchases.c.kind.in_(["book", "food"]))
        .group_by(people.c.town)
        .order_by(people.c.town)
        .limit(3)
    )
    with exact.connect() as ours, direct.connect() as plain:
        same(ours.execute(query).all(), plain.execute(query).all())


def test_pandas_reads_a_noised_query():
    frame = pandas.read_sql(BY_TOWN, analyst)
    same(str(frame.n.dtype), "int64")
    check_town_counts(frame.values.tolist())


def test_pandas_gets_the_frame_of_plain_postgres():
    query = text(MIXED.format(":kind", ":least"))
    ours, plain = (pandas.read_sql(query, engine, params={"kind": "book", "least": 12.5}) for engine in (exact, direct))
    pandas.testing.assert_frame_equal(ours, plain)


def test_pandas_reads_chunks_through_a_server_side_cursor():
    with analyst.connect().execution_options(stream_results=True) as connection:
        chunks = list(pandas.read_sql_query(text(BY_TOWN), connection, chunksize=3))
    same([len(chunk) for chunk in chunks], [3, 1])
    check_town_counts(pandas.concat(chunks).values.tolist())


def test_pandas_reads_a_public_table_by_name_but_not_a_private_one():
    same(len(pandas.read_sql("towns", analyst)), 4)
    with raises(sqlalchemy.exc.ProgrammingError) as caught:
        pandas.read_sql("people", analyst)
    same(caught[0].orig.pgcode, "42501")
    check_town_counts(pandas.read_sql(BY_TOWN, analyst).values.tolist())


def test_only_an_admin_writes_a_frame():
    frame = pandas.DataFrame({"n": [1, 2, 3]})
    with raises(sqlalchemy.exc.ProgrammingError):
        frame.to_sql("written", analyst, index=False)
    frame.to_sql("written", exact, index=False)
    pandas.testing.assert_frame_equal(pandas.read_sql("written", exact), frame)
    with exact.begin() as connection:
        connection.execute(text("DROP TABLE written"))


run(globals())
