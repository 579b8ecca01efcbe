import assert from "node:assert/strict";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { Client, line } from "./client";

const MCUS = [
  { mcu: "s51", flag: "-mmcs51", flags: "PSW", carry: "CY" },
  { mcu: "z80", flag: "-mz80", flags: "F", carry: "F_C" },
  { mcu: "stm8", flag: "-mstm8", flags: "CC", carry: "CC_C" },
];

async function launched(context: TestContext, mcu = MCUS[0], more: object = {}): Promise<Client> {
  const client = new Client(context);
  client.compile(mcu.flag);
  await client.open({ image: "firmware.ihx", mcu: mcu.mcu, ...more });
  return client;
}

/** A suite of one test, whose script drives the firmware. */
async function scripted(context: TestContext, mcu: string, script: string): Promise<Client> {
  const client = new Client(context);
  const folder = join(client.folder, "tests", mcu, "sums");
  mkdirSync(folder, { recursive: true });
  renameSync(client.source.path, (client.source.path = join(folder, "firmware.c")));
  writeFileSync(join(client.folder, "blessim.toml"), "");
  writeFileSync(join(folder, "test.cmd"), script);
  await client.open({ test: "sums" });
  return client;
}

for (const mcu of MCUS) {
  test(`${mcu.mcu}: steps go both ways`, async (context) => {
    const client = await launched(context, mcu);
    await client.breakAt({ line: line("add") });
    assert.equal(await client.go("configurationDone"), `breakpoint main:${line("add")}`);
    assert.match(await client.go("stepIn"), /^step square:/);
    await client.breakAt({ line: line("multiply") });
    const { frames } = await client.stopAfter("continue");
    assert.deepEqual(frames.slice(0, 2).map((it) => [it.name, it.line]), [["square", line("multiply")], ["main", line("add")]]);
    assert.equal(frames[0].source?.path, client.source.path);
    assert.equal(await client.go("next"), `step square:${line("leave")}`);
    assert.equal(await client.go("stepBack"), `step square:${line("multiply")}`);
    assert.equal(await client.go("stepOut"), `step main:${line("add")}`);
    assert.equal(await client.go("next"), `step main:${line("move")}`);
    for (const [command, turn] of [["continue", "2"], ["continue", "3"], ["reverseContinue", "2"], ["continue", "3"], ["continue", "4"]]) {
      assert.equal(await client.go(command), `breakpoint square:${line("multiply")}`);
      assert.equal(await client.value("product"), turn);
    }

    const address = async (command: string): Promise<string | undefined> =>
      (await client.stopAfter(command, { granularity: "instruction" })).frames[0].instructionPointerReference;
    const memoryReference = (await address("stepIn")) ?? "";
    const listing = await client.disassembleRequest({ memoryReference, instructionOffset: -1, instructionCount: 3 });
    const addresses = listing.body?.instructions.map((it) => it.address);
    assert.deepEqual(addresses, [await address("stepBack"), await address("next"), await address("next")]);
  });

  test(`${mcu.mcu}: breakpoints of every kind`, async (context) => {
    const client = await launched(context, mcu, { stopOnEntry: true });
    assert.equal((await client.stopAfter("configurationDone")).reason, "entry");
    const set = await client.breakAt(
      { line: line("add"), condition: "total == 5" },
      { line: line("move"), logMessage: "turn {turn}: {total}" },
      { line: line("leave"), hitCondition: ">= 4" },
      { line: line("spin"), condition: "totl" },
      { line: 999 },
    );
    assert.deepEqual(set.map((it) => it.verified), [true, true, true, false, false]);
    assert.match(set[3].message ?? "", /did you mean `total`/);
    assert.equal(await client.go("continue"), `breakpoint main:${line("add")}`);
    assert.equal(client.output(), "turn 1: 1\nturn 2: 5\n");
    assert.equal(await client.go("continue"), `breakpoint square:${line("leave")}`);
    assert.equal(await client.value("turn"), "4");
    await client.breakAt();

    const { dataId } = (await client.dataBreakpointInfoRequest({ name: "total", variablesReference: await client.reference("Globals") })).body;
    await client.setDataBreakpointsRequest({ breakpoints: [{ dataId: dataId ?? "" }] });
    assert.match(await client.go("continue"), /^data breakpoint main:/);
    assert.equal(await client.value("total"), "30");
    await client.setDataBreakpointsRequest({ breakpoints: [] });

    await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: "square" }] });
    assert.match(await client.go("continue"), /^function breakpoint square:/);
    await client.send("setInstructionBreakpoints", { breakpoints: [{ instructionReference: set[1].instructionReference }] });
    assert.equal(await client.go("continue"), `instruction breakpoint main:${line("move")}`);
  });

  test(`${mcu.mcu}: variables, registers and memory can be read and changed`, async (context) => {
    const client = await launched(context, mcu);
    await client.breakAt({ line: line("leave"), hitCondition: "3" });
    await client.go("configurationDone");
    assert.equal((await client.tree("Locals")).product, "9");
    assert.equal(await client.set("100", "product", "Locals"), "100");
    assert.equal((await client.tree("Globals", "origin")).x, "-3");
    assert.equal(await client.set("origin.x + 10", "[1]", "Globals", "chosen", "*firmware::chosen", "tags"), "7");
    await assert.rejects(client.set("256", "turn", "Globals"), /does not fit/);
    await assert.rejects(client.value("total = 1", "hover"));

    const { memoryReference = "" } = (await client.evaluateRequest({ expression: "origin.tags" })).body;
    await client.send("writeMemory", { memoryReference, offset: 2, data: Buffer.from([9]).toString("base64") });
    const { data } = (await client.send("readMemory", { memoryReference, count: 3 })).body;
    assert.deepEqual([...Buffer.from(data, "base64")], [1, 7, 9]);

    await client.set("0", mcu.carry, "Registers", mcu.flags);
    const clear = Number((await client.tree("Registers"))[mcu.flags]);
    await client.set("1", mcu.carry, "Registers", mcu.flags);
    assert.equal(Number((await client.tree("Registers"))[mcu.flags]) - clear, mcu.mcu === "s51" ? 0x80 : 1);

    await client.breakAt({ line: line("spin") });
    await client.go("continue");
    assert.equal(await client.value("total"), String(1 + 4 + 100 + 16 + 25));
  });

  test(`${mcu.mcu}: running firmware can be paused, and ends when main returns`, async (context) => {
    const client = await launched(context, mcu);
    await client.configurationDoneRequest();
    while ((await client.value("total")) !== "55");
    assert.match(await client.go("pause"), /^pause main:/);
    assert.match(await client.value("backtrace", "repl"), /^#0 {2}main at firmware.c:/);
    assert.match(await client.value("call square(12)", "repl"), /144/);
    await assert.rejects(client.value("bakctrace", "repl"), /did you mean/);
    await client.value("spins = 0", "repl");
    assert.equal(await client.exitCodeAfter("continue"), 0);
  });

  test(`${mcu.mcu}: a test's script does not notice the debugger, and stops at a failed check`, async (context) => {
    const script = 'test "one"\n  call square(3)\n  assert result == 9\nend\ntest "two"\n  call square(4)\n  assert result == 17\nend\n';
    const client = await scripted(context, mcu.mcu, script);
    await client.breakAt({ line: line("leave") });
    assert.equal(await client.go("configurationDone"), `breakpoint square:${line("leave")}`);
    await assert.rejects(client.value("nonsense", "repl"));
    assert.equal(await client.go("stepBack"), `step square:${line("multiply")}`);
    await assert.rejects(client.set("1", "product", "Locals"), /script has gone on/);
    for (const change of ["product = 1", "print product++", "bt; step", "pc 0"]) {
      await assert.rejects(client.value(change, "repl"), /script has gone on/);
    }
    assert.match(await client.value("bt; info reg; pc; p /x 1 == 1", "repl"), /^#0 {2}square\b/);
    for (const product of ["9", "16"]) {
      await client.go("continue");
      assert.equal(await client.value("product"), product);
    }
    assert.equal(await client.go("continue"), "exception script:7");
    assert.match((await client.exceptionInfoRequest({ threadId: 1 })).body.description ?? "", /result == 17[^]*16[^]*in test "two"/);
    assert.equal(await client.exitCodeAfter("continue"), 1);
    assert.doesNotMatch(client.output(), /in test "one"/);
  });
}

test("a fault is an exception, and serial output shows in the console", async (context) => {
  const client = new Client(context);
  // Mode 2; send "A" and wait for TI; an undefined opcode.
  writeFileSync(join(client.folder, "raw.bin"), Buffer.from([0x75, 0x98, 0x80, 0x75, 0x99, 0x41, 0x30, 0x99, 0xfd, 0xa5, 0x80, 0xfe]));
  await client.open({ image: "raw.bin", mcu: "8052", args: "-e 'set error unknown_code on'" });
  const { reason, text } = await client.stopAfter("configurationDone");
  assert.equal(reason, "exception");
  assert.match(text ?? "", /unknown instruction code at 0x0009/);
  assert.equal(client.output(), "A");
  await client.continueRequest({ threadId: 1 });
  assert.equal((await client.stopAfter("pause")).reason, "pause");
});

test("a board gives the chip, and its parts can be changed", async (context) => {
  const client = new Client(context);
  client.compile();
  writeFileSync(join(client.folder, "board.toml"), 'chip = "8052"\n[up]\npart = "button"\npin = "P3.2"\n');
  await client.open({ image: "firmware.ihx", board: "board.toml", stopOnEntry: true });
  await client.go("configurationDone");
  assert.equal(await client.set("1", "pressed", "Parts", "up"), "1");
  assert.equal((await client.tree("Device registers")).P3, "0xfb");
});

test("breakpoints that are set before the launch count", async (context) => {
  const client = new Client(context);
  client.compile();
  await client.initializeRequest();
  assert.equal((await client.breakAt({ line: line("move") }))[0].verified, false);
  await client.configurationDoneRequest();
  await assert.rejects(client.launchRequest({ image: "missing.ihx", mcu: "s51" } as object), /missing.ihx/);
  assert.equal(await client.go("launch", { image: "firmware.ihx", mcu: "s51" }), `breakpoint main:${line("move")}`);
});

test("a command that never ends can be paused", async (context) => {
  const client = await launched(context, MCUS[0], { stopOnEntry: true });
  await client.go("configurationDone");
  const endless = client.value("step 10000 h", "repl");
  const timer = setInterval(() => void client.pauseRequest({ threadId: 1 }), 20);
  await endless.finally(() => clearInterval(timer));
  assert.equal(await client.value("total"), "55");
});

test("a malformed request gets an error", async (context) => {
  const client = await launched(context, MCUS[0], { stopOnEntry: true });
  await client.go("configurationDone");
  const commands = ["setBreakpoints", "scopes", "variables", "setVariable", "setExpression", "evaluate", "readMemory", "writeMemory"];
  const huge = Number.MAX_SAFE_INTEGER;
  const numbers = { frameId: huge, variablesReference: huge, count: huge, offset: -huge, instructionCount: huge };
  for (const command of [...commands, "disassemble", "dataBreakpointInfo", "exceptionInfo", "launch", "attach", "fly"]) {
    for (const wrong of [{}, [], "text", { ...numbers, memoryReference: "0x0", expression: "((" }]) {
      await assert.rejects(client.send(command, wrong), `${command} ${JSON.stringify(wrong)}`);
    }
  }
  const before = client.messages.length;
  const framed = ["{", "[]", '{"seq": 9000, "type": "event"}'].map((text) => `Content-Length: ${text.length}\r\n\r\n${text}`);
  client.adapter.stdin.write(`${framed.join("")}Length: 0\r\n\r\nContent-Length: 99999999999\r\n\r\n`);
  assert.equal(await client.value("1 + 2"), "3");
  assert.deepEqual(client.messages.slice(before).map((it) => it.success), [false, false, false, false, false, true]);
});
