import { pythonSuite } from './shop.js';

pythonSuite('asyncpg_suite.py');
