import { foreignSuite } from './shop.js';

foreignSuite('JdbcSuite.java', 'java', [
  '-XX:TieredStopAtLevel=1',
  '--class-path',
  process.env.PACSQL_TEST_JDBC_JAR ?? '/usr/share/java/postgresql.jar',
]);
