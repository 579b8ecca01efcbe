//! From [blocks](crate::ir) to a Cranelift function.
//!
//! A block has a *body*, which takes its carried variables in registers. It may also have an *entry*,
//! which expects the whole machine in memory, checks the fuel and loads them.
//!
//! Cranelift lays out the second target of a branch straight after it, so that is always the likelier.

mod counts;
mod dispatch;
mod held;
mod memory;
mod values;

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use rustc_hash::FxHashMap;

use self::counts::Counts;
pub use self::dispatch::Doors;
use self::dispatch::{Dispatch, Entry, WayOut};
use self::held::Held;
use self::values::Values;
use crate::carry::{self, Carried};
use crate::frame::{Exit, Frame};
use crate::fuel::{self, Budget};
use crate::gauge::Spent;
use crate::ir::{Check, End, Function, Guard, Jump, Path, Statement, Test, Timing};
use crate::layout::Layout;
use crate::liveness;
use crate::variables::Set;

/// A way that is taken less often than this is moved out of the line of the others.
const UNLIKELY: f32 = 1.0 / 32.0;

/// Fills a Cranelift function of four pointers.
pub fn emit(mut function: Function, layout: &Layout, b: &mut FunctionBuilder) -> Doors {
    let (budgets, order) = fuel::place_checks(&mut function);
    let live = liveness::live_variables(&function, &order);
    let carried = carry::choose(&function, &live);
    liveness::time_writes(&mut function, &live, &carried);

    let mut values = Values::new(b, std::mem::take(&mut function.exprs), layout);
    let dispatch = Dispatch::start(&mut values);
    let target = |((budget, live), carried): ((Budget, Set), Carried)| {
        let (body, entry) = (values.b.create_block(), budget.has_entry.then(|| values.b.create_block()));
        (0..carried.all.count_ones()).for_each(|_| _ = values.b.append_block_param(body, I32));
        (0..2).filter(|_| carried.counts).for_each(|_| _ = values.b.append_block_param(body, I64));
        Target { body, entry, budget, live, carried }
    };
    let targets = budgets.into_iter().zip(live).zip(carried).map(target).collect();
    let mut emitter = Emitter { function: &function, values, dispatch, targets };
    for number in 0..function.blocks.len() {
        emitter.entry(number);
        emitter.body(number);
    }
    let entries = emitter.entries();
    let doors = emitter.dispatch.finish(&mut emitter.values, &entries, function.pipeline);
    b.seal_all_blocks();
    doors
}

/// What a jump to a block must know.
#[derive(Clone, Copy)]
struct Target {
    body: Block,
    entry: Option<Block>,
    budget: Budget,
    live: Set,
    carried: Carried,
}

/// A point in a block.
#[derive(Clone)]
struct Point {
    held: Held,
    counts: Counts,
    /// What had not been counted at the start of the block.
    uncounted: Spent,
    is_cold: bool,
}

impl Point {
    /// Where everything is in memory.
    fn new(uncounted: Spent) -> Self {
        Self { held: Held::default(), counts: Counts::default(), uncounted, is_cold: false }
    }
}

struct Emitter<'a, 'b> {
    function: &'a Function,
    values: Values<'a, 'b>,
    dispatch: Dispatch,
    targets: Vec<Target>,
}

impl Emitter<'_, '_> {
    /// The entries by address. A block of one instruction serves only where there is no other.
    fn entries(&self) -> Vec<Entry> {
        let (mut entries, mut places) = (Vec::<Entry>::new(), FxHashMap::default());
        for singles in [false, true] {
            for (block, target) in self.function.blocks.iter().zip(&self.targets) {
                let Some(entry) = target.entry.filter(|_| block.head.is_single == singles) else { continue };
                let place = *places.entry(block.head.address).or_insert(entries.len());
                entries.extend((place == entries.len()).then(|| (block.head.address, Vec::new())));
                entries[place].1.push((block.head.pipeline, entry));
            }
        }
        entries
    }

    fn entry(&mut self, number: usize) {
        let target = self.targets[number];
        let Some(entry) = target.entry else { return };
        self.values.b.switch_to_block(entry);
        let point = Point::new(Spent::default());
        let jump = Jump { to: number, spent: Spent::default(), reach: Default::default(), check: Check::Here };
        self.jump(&jump, point);
        self.values.rewind(0);
    }

    fn body(&mut self, number: usize) {
        let (Target { body, budget, carried, .. }, variables) = (self.targets[number], &self.function.variables);
        self.values.b.switch_to_block(body);
        let (mut point, parameters) = (Point::new(budget.uncounted), self.values.b.block_params(body).to_vec());
        for ((variable, bits), &value) in variables.members(carried.all).zip(&parameters) {
            let id = self.values.exprs.result(bits);
            self.values.define(id, value);
            point.held.set(variable, id, carried.dirty & variables.only(variable) != 0);
        }
        point.counts = Counts(parameters.last_chunk().copied().filter(|_| carried.counts));
        self.path(&self.function.blocks[number].path, point);
        self.values.rewind(0);
    }

    /// Puts everything in memory, and counts `spent`.
    fn settle(&mut self, mut point: Point, spent: Spent) {
        point.held.flush(&mut self.values, |_| true);
        point.counts.add(&mut self.values, spent);
        point.counts.put_away(&mut self.values);
    }

    fn leave(&mut self, point: Point, exit: Exit, address: Option<u32>, uncounted: Spent) {
        self.settle(point, Spent::default());
        self.dispatch.leave(self.values.b, WayOut { exit, address, uncounted });
    }

    fn path(&mut self, path: &Path, mut point: Point) {
        self.statements(&path.statements, &mut point);
        match path.end {
            End::Branch(condition, ref ways) => {
                let likely = usize::from(ways[1].weight >= ways[0].weight);
                let is_cold = [point.is_cold || ways[1 - likely].weight < path.weight * UNLIKELY, point.is_cold];
                let blocks = is_cold.map(|is_cold| self.new_block(is_cold));
                let is_unlikely = self.values.condition(condition, likely == 0);
                self.values.b.ins().brif(is_unlikely, blocks[0], &[], blocks[1], &[]);
                for (n, way) in [&ways[1 - likely], &ways[likely]].into_iter().enumerate() {
                    let mark = self.values.mark();
                    self.values.b.switch_to_block(blocks[n]);
                    self.path(way, Point { is_cold: is_cold[n], ..point.clone() });
                    self.values.rewind(mark);
                }
            }
            End::Jump(ref jump) => self.jump(jump, point),
            End::Dispatch(next, spent) => {
                let spent = point.uncounted + spent;
                self.settle(point, spent);
                let next = self.values.get(next);
                self.dispatch.jump(self.values.b, next);
            }
            End::Leave(next, exit, spent) => {
                let (address, uncounted) = (self.values.exprs.number(next), point.uncounted + spent);
                if address.is_none() {
                    let next = self.values.get(next);
                    self.values.store_in_frame(next, offset_of!(Frame, pc));
                }
                self.leave(point, exit, address, uncounted);
            }
        }
    }

    fn statements(&mut self, mut statements: &[Statement], point: &mut Point) {
        let spans = &self.function.spans;
        while let Some(statement) = statements.split_off_first() {
            let (values, held) = (&mut self.values, &mut point.held);
            match *statement {
                Statement::Read(variable, result) => {
                    let value = match held.get(variable) {
                        Some(carried) => values.get(carried),
                        None => {
                            held.set(variable, result, false);
                            values.load(variable)
                        }
                    };
                    values.define(result, value);
                }
                Statement::Write(variable, _, Timing::Never) => held.forget(|other| other == variable),
                Statement::Write(variable, value, timing) => {
                    held.set(variable, value, true);
                    held.flush(values, |other| other == variable && timing == Timing::Now);
                }
                Statement::Load(space, place, result) => {
                    held.flush(values, |variable| variable.is_in(space));
                    let value = memory::load(values, spans, place);
                    values.define(result, value);
                }
                Statement::Store(space, place, value) => {
                    held.flush(values, |variable| variable.is_in(space));
                    held.forget(|variable| variable.is_in(space));
                    match statements.first() {
                        Some(&Statement::Store(_, next, other))
                            if memory::store_word(values, spans, [(place, value), (next, other)]) =>
                        {
                            statements = &statements[1..];
                        }
                        _ => memory::store(values, spans, place, value),
                    }
                }
                Statement::Compute(value) => _ = values.get(value),
                Statement::Guard(guard) => self.guard(&self.function.guards[guard], point),
                Statement::Call(ref call) => {
                    held.flush(values, |_| true);
                    held.forget(|_| true);
                    point.counts.add(values, Spent { tally: 0, ..point.uncounted + call.spent });
                    point.counts.put_away(values);
                    memory::call(values, call);
                    point.uncounted.gauge = -call.spent.gauge;
                }
            }
        }
    }

    fn guard(&mut self, guard: &Guard, point: &Point) {
        let (spans, retreat) = (&self.function.spans, self.new_block(true));
        let (mark, mut is_used) = (self.values.mark(), false);
        let mut retreat_if = |this: &mut Self, fails: Option<Value>| {
            if let Some(fails) = fails {
                let next = this.new_block(point.is_cold);
                this.values.b.ins().brif(fails, retreat, &[], next, &[]);
                this.values.b.switch_to_block(next);
                is_used = true;
            }
        };
        for &test in &guard.tests {
            let fails = match test {
                Test::IsZero(value) => Some(self.values.condition(value, false)),
                Test::IsClear(span) if spans[span].is_guarded() => {
                    let wraps = memory::wraps(&mut self.values, &spans[span]);
                    retreat_if(self, wraps);
                    memory::is_marked(&mut self.values, spans, span)
                }
                Test::IsClear(_) => None,
            };
            retreat_if(self, fails);
        }
        if is_used {
            let next = self.values.b.current_block().expect("a block is being filled");
            let tested = self.values.set_aside(mark);
            self.values.b.switch_to_block(retreat);
            self.leave(point.clone(), Exit::Interpret, Some(guard.address), point.uncounted + guard.spent);
            self.values.rewind(mark);
            self.values.take_up(tested);
            self.values.b.switch_to_block(next);
        }
    }

    fn jump(&mut self, jump: &Jump, mut point: Point) {
        let (target, variables) = (self.targets[jump.to], &self.function.variables);
        let spent = point.uncounted + jump.spent;
        if let (Check::AtEntry, Some(entry)) = (jump.check, target.entry) {
            self.settle(point, spent);
            self.values.b.ins().jump(entry, &[]);
            return;
        }
        let stored = target.live & !target.carried.dirty;
        point.held.flush(&mut self.values, |variable| variables.only(variable) & stored != 0);
        let pass = |(variable, bits)| match point.held.get(variable) {
            Some(value) => {
                let value = self.values.exprs.and(value, bits);
                self.values.get(value)
            }
            None => self.values.load(variable),
        };
        let mut carried: Vec<_> = variables.members(target.carried.all).map(pass).map(BlockArg::from).collect();
        if target.carried.counts {
            point.counts.hold(&mut self.values);
        }
        point.counts.add(&mut self.values, spent - target.budget.uncounted);
        let gauge = (jump.check != Check::Nowhere).then(|| point.counts.gauge(&mut self.values));
        if !target.carried.counts {
            point.counts.put_away(&mut self.values);
        }
        carried.extend(point.counts.0.into_iter().flatten().map(BlockArg::from));
        let Some(gauge) = gauge else {
            self.values.b.ins().jump(target.body, &carried);
            return;
        };
        let least = self.values.layout.gauge().filled(i64::from(target.budget.need.clocks) + 1);
        let (least, short) = (least - target.budget.uncounted.gauge, self.new_block(true));
        let is_short = self.values.b.ins().icmp_imm_s(IntCC::SignedLessThan, gauge, least);
        self.values.b.ins().brif(is_short, short, &[], target.body, &carried);
        self.values.b.switch_to_block(short);
        self.run_short(jump.to, point);
    }

    /// The fuel may not last for a block. Its instructions go on one by one, here or in the interpreter.
    fn run_short(&mut self, number: usize, point: Point) {
        let (block, uncounted) = (&self.function.blocks[number], self.targets[number].budget.uncounted);
        if let Some(single) = block.single.and_then(|single| self.targets[single].entry) {
            self.settle(point, uncounted);
            self.values.b.ins().jump(single, &[]);
        } else {
            self.leave(point, Exit::Short, Some(block.head.address), uncounted);
        }
    }

    fn new_block(&mut self, is_cold: bool) -> Block {
        let block = self.values.b.create_block();
        if is_cold {
            self.values.b.set_cold_block(block);
        }
        block
    }
}
