// Uses each kind of thread that Node.js has, and prints a line for each.
const { execFile } = require('child_process');
const { randomBytes } = require('crypto');
const { once } = require('events');
const fs = require('fs/promises');
const { Session } = require('inspector');
const { promisify } = require('util');
const vm = require('vm');
const { Worker, isMainThread, workerData } = require('worker_threads');
const zlib = require('zlib');

const WORKERS = 4;
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

function takeTurns({ counter, place }) {
  for (let round = 0; round < 500; round++) {
    for (let seen; (seen = Atomics.load(counter, 0)) % WORKERS !== place;) Atomics.wait(counter, 0, seen);
    Atomics.add(counter, 0, 1);
    Atomics.notify(counter, 0);
  }
}

function errorOf(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
}

async function roundTrip(number) {
  const data = await promisify(randomBytes)(50000);
  await fs.writeFile(`${number}.gz`, await promisify(zlib.gzip)(data));
  return data.equals(await promisify(zlib.gunzip)(await fs.readFile(`${number}.gz`)));
}

// A module with one page of memory, whose function f loads from the address that it is given.
const loader = Buffer.from(
  '0061736d01000000' + '01060160017f017f' + '03020100' + '0503010001' + '07050101660000' +
  '0a0901070020002802000b', 'hex');

const checks = {
  async turns() {
    const counter = new Int32Array(new SharedArrayBuffer(4));
    await times(WORKERS, place => once(new Worker(__filename, { workerData: { counter, place } }), 'exit'));
    return counter[0];
  },
  async terminated() {
    const worker = new Worker('require("worker_threads").parentPort.postMessage(0); for (;;);', { eval: true });
    await once(worker, 'message');
    return worker.terminate();
  },
  timeout: () => errorOf(() => vm.runInNewContext('for (;;);', {}, { timeout: 50 })).code,
  interrupt: () => errorOf(() => vm.runInNewContext(
    'process.kill(process.pid, "SIGINT"); for (;;);', { process }, { breakOnSigint: true })).code,
  files: async () => (await times(100, roundTrip)).filter(Boolean).length,
  child: async () => (await promisify(execFile)('echo', ['-n', '42'])).stdout,
  async profiled() {
    const session = new Session();
    const post = promisify(session.post.bind(session));
    session.connect();
    await post('Profiler.enable');
    await post('Profiler.start');
    for (const until = Date.now() + 300; Date.now() < until;);
    return (await post('Profiler.stop')).profile.samples.length > 3;
  },
  fault: () => errorOf(() => new WebAssembly.Instance(new WebAssembly.Module(loader)).exports.f(1e6)).name,
};

async function main() {
  for (const [name, check] of Object.entries(checks)) console.log(`${name} ${await check()}`);
}

if (isMainThread) main();
else takeTurns(workerData);
