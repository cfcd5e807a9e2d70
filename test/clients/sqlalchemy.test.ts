import { pythonSuite } from './shop.js';

pythonSuite('sqlalchemy_suite.py');
