import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.net.URI;
import java.sql.*;
import java.util.*;
import org.postgresql.PGConnection;

/** The tables are described in shop.ts. */
public class JdbcSuite {
  static final String BY_TOWN = "SELECT town, count(*) AS n FROM people GROUP BY 1 ORDER BY 1";
  static final String MIXED =
      "SELECT date_trunc('month', made)::date AS month, count(*) AS n, sum(amount) AS total, sum(weight) AS weight "
          + "FROM purchases WHERE kind = ? AND amount > ? AND made >= ? GROUP BY 1 ORDER BY 1";

  static void test_a_private_query_comes_back_noised_with_a_warning() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "ApplicationName=suite&currentSchema=public")) {
      same(analyst.isValid(10), true);
      Statement statement = analyst.createStatement();
      checkTownCounts(rows(statement.executeQuery(BY_TOWN)));
      same(statement.getWarnings() != null, true);
      same(query(analyst, "SHOW application_name"), List.of(List.of("suite")));
    }
  }

  static void test_values_equal_plain_postgres_before_and_after_the_switch_to_binary() throws Exception {
    try (Connection exact = connect("EXACT_URL", ""); Connection direct = connect("DIRECT_URL", "")) {
      PreparedStatement ours = exact.prepareStatement(MIXED), plain = direct.prepareStatement(MIXED);
      for (int run = 0; run < 10; run++) same(mixed(ours, run), mixed(plain, run));
    }
  }

  static void test_a_statement_is_described_before_it_runs() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", ""); Connection direct = connect("DIRECT_URL", "")) {
      same(describe(analyst.prepareStatement(MIXED)), describe(direct.prepareStatement(MIXED)));
    }
  }

  static void test_a_fetch_size_pages_inside_a_read_only_transaction() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "")) {
      analyst.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
      analyst.setReadOnly(true);
      analyst.setAutoCommit(false);
      Statement statement = analyst.createStatement();
      statement.setFetchSize(3);
      checkTownCounts(rows(statement.executeQuery(BY_TOWN)));
      same(rows(statement.executeQuery("SELECT generate_series(1, 10)")).size(), 10);
      statement.setMaxRows(2);
      same(rows(statement.executeQuery(BY_TOWN)).size(), 2);
      analyst.commit();
    }
  }

  static void test_a_refusal_fails_the_transaction_until_rollback() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "")) {
      analyst.setAutoCommit(false);
      Savepoint savepoint = analyst.setSavepoint();
      same(failure(analyst.prepareStatement("SELECT name FROM people")), "42501");
      same(failure(analyst.prepareStatement(BY_TOWN)), "25P02");
      analyst.rollback(savepoint);
      checkTownCounts(query(analyst, BY_TOWN));
    }
  }

  static void test_autosave_recovers_from_a_refusal() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "autosave=always")) {
      analyst.setAutoCommit(false);
      same(failure(analyst.prepareStatement("SELECT name FROM people")), "42501");
      checkTownCounts(query(analyst, BY_TOWN));
    }
  }

  static void test_metadata_shows_private_tables_as_plain_postgres_does() throws Exception {
    // With this option pgjdbc 42.5 asks about the RULE privilege, which PostgreSQL 18 no longer knows.
    try (Connection direct = connect("DIRECT_URL", "");
        Connection analyst =
            connect("ANALYST_URL", "hideUnprivilegedObjects=" + (direct.getMetaData().getDatabaseMajorVersion() < 18))) {
      same(metadata(analyst.getMetaData()), metadata(direct.getMetaData()));
      same(rows(analyst.getMetaData().getTables(null, "public", "%", new String[] {"TABLE"})).size(), 3);
    }
  }

  static void test_index_metadata_hides_the_row_count_of_a_private_table() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "")) {
      for (var expected : Map.of("people", -1f, "towns", 4f).entrySet()) {
        ResultSet index = analyst.getMetaData().getIndexInfo(null, "public", expected.getKey(), false, true);
        index.next();
        same(index.getFloat("CARDINALITY"), expected.getValue());
      }
    }
  }

  static void test_copy_gives_the_same_answer_as_the_query() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "")) {
      StringWriter copied = new StringWriter();
      analyst.unwrap(PGConnection.class).getCopyAPI().copyOut("COPY (" + BY_TOWN + ") TO STDOUT", copied);
      same(copied.toString().lines().map(line -> List.of(line.split("\t"))).toList(), query(analyst, BY_TOWN));
    }
  }

  static void test_a_query_timeout_cancels_the_statement() throws Exception {
    try (Connection analyst = connect("ANALYST_URL", "")) {
      PreparedStatement sleep = analyst.prepareStatement("SELECT pg_sleep(20)");
      sleep.setQueryTimeout(1);
      same(failure(sleep), "57014");
      same(analyst.isValid(10), true);
    }
  }

  static List<List<String>> mixed(PreparedStatement statement, int least) throws SQLException {
    statement.setString(1, "book");
    statement.setBigDecimal(2, BigDecimal.valueOf(least + 5));
    statement.setTimestamp(3, Timestamp.valueOf("2024-01-15 00:00:00"));
    List<List<String>> rows = rows(statement.executeQuery());
    same(rows.size(), 3);
    return rows;
  }

  static List<String> describe(PreparedStatement statement) throws SQLException {
    List<String> parts = new ArrayList<>();
    ResultSetMetaData columns = statement.getMetaData();
    for (int at = 1; at <= columns.getColumnCount(); at++) {
      parts.add(columns.getColumnLabel(at) + " " + columns.getColumnTypeName(at));
    }
    ParameterMetaData parameters = statement.getParameterMetaData();
    for (int at = 1; at <= parameters.getParameterCount(); at++) parts.add(parameters.getParameterTypeName(at));
    return parts;
  }

  static List<Object> metadata(DatabaseMetaData metadata) throws SQLException {
    return List.of(
        metadata.getSQLKeywords(),
        metadata.getMaxColumnNameLength(),
        metadata.getDefaultTransactionIsolation(),
        rows(metadata.getTables(null, "public", "%", new String[] {"TABLE"})),
        rows(metadata.getColumns(null, "public", "purchases", "%")),
        rows(metadata.getPrimaryKeys(null, "public", "people")),
        rows(metadata.getImportedKeys(null, "public", "purchases")),
        rows(metadata.getBestRowIdentifier(null, "public", "people", 0, false)),
        rows(metadata.getTablePrivileges(null, "public", "towns")),
        rows(metadata.getUDTs(null, "public", "%", null)),
        rows(metadata.getFunctions(null, "pg_catalog", "lower")));
  }

  static Connection connect(String variable, String options) throws SQLException {
    URI url = URI.create(System.getenv(variable));
    String[] login = url.getUserInfo().split(":");
    String target = "jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath() + "?" + options;
    return DriverManager.getConnection(target, login[0], login[1]);
  }

  static List<List<String>> query(Connection connection, String sql) throws SQLException {
    return rows(connection.createStatement().executeQuery(sql));
  }

  static List<List<String>> rows(ResultSet result) throws SQLException {
    List<List<String>> rows = new ArrayList<>();
    while (result.next()) {
      List<String> row = new ArrayList<>();
      for (int at = 1; at <= result.getMetaData().getColumnCount(); at++) {
        Object value = result.getObject(at);
        row.add(value instanceof BigDecimal number ? number.stripTrailingZeros().toPlainString() : "" + value);
      }
      rows.add(row);
    }
    return rows;
  }

  static String failure(PreparedStatement statement) {
    try {
      statement.execute();
      return "none";
    } catch (SQLException error) {
      return error.getSQLState();
    }
  }

  /** Six standard errors, so a false failure comes about once in 1e8. */
  static void checkTownCounts(List<List<String>> rows) {
    same(rows.stream().map(row -> row.get(0)).toList(), List.of("Ash", "Birch", "Cedar", "\u00d6lm"));
    same(rows.stream().allMatch(row -> Math.abs(Long.parseLong(row.get(1)) - 5000) < 3500), true);
    same(rows.stream().allMatch(row -> row.get(1).equals("5000")), false);
  }

  static void same(Object actual, Object expected) {
    if (!actual.equals(expected)) throw new AssertionError(actual + " is not " + expected);
  }

  public static void main(String[] arguments) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    for (Method method : JdbcSuite.class.getDeclaredMethods()) {
      if (!method.getName().startsWith("test_")) continue;
      String outcome = "ok";
      try {
        method.invoke(null);
      } catch (InvocationTargetException failure) {
        outcome = failure.getCause().toString().replaceAll("\\s+", " ");
      }
      System.out.println(method.getName() + "\t" + outcome);
    }
  }
}
