import { startProxy } from '../../src/proxy/server.js';

// A proxy in a process of its own, for the test to kill. It ends with its parent.
const proxy = await startProxy({ upstream: process.env.UPSTREAM!, port: 0 });
process.on('disconnect', () => process.exit());
process.send!(proxy.port);
