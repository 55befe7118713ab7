// node trace_processor.js ENGINE_FOLDER TRACE SQL...
// Loads a trace into Perfetto's WebAssembly trace processor, and prints as JSON the integers
// that each query gives. It speaks the processor's protobuf RPC (trace_processor.proto).

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [folder, trace, ...queries] = process.argv.slice(2);
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const field = (id, bytes) => Buffer.concat([Buffer.from([...varint(id * 8 + 2), ...varint(bytes.length)]), bytes]);

function* varints(bytes, cursor = { at: 0 }) {
  while (cursor.at < bytes.length) {
    let value = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      byte = bytes[cursor.at++];
      value += (byte % 128) * scale;
    }
    yield value;
  }
}

/** The values of one field of a message that holds only varints and byte strings. */
function valuesOf(bytes, id) {
  const cursor = { at: 0 };
  const numbers = varints(bytes, cursor);
  const values = [];
  for (const tag of numbers) {
    const number = numbers.next().value;
    const value = tag % 8 === 2 ? bytes.subarray(cursor.at, (cursor.at += number)) : number;
    if (tag >> 3 === id) values.push(value);
  }
  return values;
}

// The bundle expects to be a web worker.
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "worker" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_, name) { this.response = fs.readFileSync(path.join(folder, name)); }
    send() {}
  },
});
const source = fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8");
vm.runInThisContext(`(process) => {${source}\n}`)(undefined);

setImmediate(() => {
  let replies = [];
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  self.onmessage({ data: port });
  let sequence = 0;
  const call = (method, argument = Buffer.alloc(0)) => {
    replies = [];
    port.onmessage({ data: field(1, Buffer.concat([Buffer.from([8, ...varint(sequence++), 16, method]), argument])) });
    return valuesOf(Buffer.concat(replies), 1);
  };
  const check = (messages, id) => {
    const error = messages.flatMap((message) => valuesOf(message, id)).join("");
    if (error) throw new Error(error);
  };
  check(call(APPEND, field(101, fs.readFileSync(trace))).flatMap((reply) => valuesOf(reply, 201)), 2);
  call(FINALIZE);
  console.log(JSON.stringify(queries.map((sql) => {
    const results = call(QUERY, field(103, field(1, Buffer.from(sql)))).flatMap((reply) => valuesOf(reply, 203));
    check(results, 2);
    const batches = results.flatMap((result) => valuesOf(result, 3));
    return batches.flatMap((batch) => valuesOf(batch, 2)).flatMap((packed) => [...varints(packed)]);
  })));
});
