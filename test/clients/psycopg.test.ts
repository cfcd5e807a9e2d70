import { pythonSuite } from './shop.js';

pythonSuite('psycopg_suite.py');
