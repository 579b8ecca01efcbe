//! The ways into a region and out of it.

use std::mem::offset_of;

use blessim_core::Reg;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use cranelift_frontend::FunctionBuilder;

use super::values::Values;
use crate::frame::{Exit, Frame};
use crate::gauge::Spent;
use crate::variables::Variable;

/// A region's entries and exits.
#[derive(Default)]
pub struct Doors {
    /// The address of each entry.
    pub entries: Vec<u32>,
    pub exits: Vec<WayOut>,
}

/// What is fixed about one exit. Keeping this in a table makes the code for it short.
pub struct WayOut {
    pub exit: Exit,
    /// The next instruction, unless the frame has its address.
    pub address: Option<u32>,
    pub uncounted: Spent,
}

/// The blocks that all others share. They expect the whole machine in memory and the counts in the frame.
pub struct Dispatch {
    /// Takes an address, and goes to the entry for it.
    look_up: Block,
    /// Takes the number of an exit, and returns.
    leave: Block,
    exits: Vec<WayOut>,
}

/// An address, and its entry for each state of the pipeline.
pub type Entry = (u32, Vec<(u32, Block)>);

impl Dispatch {
    /// Fills the block at the start of the function.
    pub fn start(values: &mut Values) -> Self {
        let [look_up, leave] = [(); 2].map(|()| {
            let block = values.b.create_block();
            values.b.append_block_param(block, I32);
            block
        });
        let dispatch = Self { look_up, leave, exits: Vec::new() };
        let pc = values.load_from_frame(I32, offset_of!(Frame, pc));
        let pc = values.b.ins().band_imm_u(pc, i64::from(values.layout.code().size() - 1));
        dispatch.jump(values.b, pc);
        values.rewind(0);
        dispatch
    }

    /// Goes to a computed address.
    pub fn jump(&self, b: &mut FunctionBuilder, address: Value) {
        b.ins().jump(self.look_up, &[address.into()]);
    }

    pub fn leave(&mut self, b: &mut FunctionBuilder, way_out: WayOut) {
        let number = b.ins().iconst(I32, self.exits.len() as i64);
        self.exits.push(way_out);
        b.ins().jump(self.leave, &[number.into()]);
    }

    pub fn finish(mut self, values: &mut Values, entries: &[Entry], pipeline: Option<Reg>) -> Doors {
        let mut targets = Vec::new();
        for (address, versions) in entries {
            targets.push(pipeline.map_or(versions[0].1, |reg| self.choose_version(values, *address, versions, reg)));
        }
        self.fill_look_up(values, &targets);
        values.b.switch_to_block(self.leave);
        let number = values.b.block_params(self.leave)[0];
        values.b.ins().return_(&[number]);
        Doors { entries: entries.iter().map(|entry| entry.0).collect(), exits: self.exits }
    }

    /// Jumps to an address by the number of its entry. Those of other regions fall outside the table.
    fn fill_look_up(&mut self, values: &mut Values, targets: &[Block]) {
        values.b.switch_to_block(self.look_up);
        let (pc, address) = (values.b.block_params(self.look_up)[0], values.exprs.result(!0));
        values.define(address, pc);
        let entries = values.load_from_frame(values.pointer, offset_of!(Frame, entries));
        let entry = values.load_word(entries, address, 0);
        let first = values.load_from_frame(I32, offset_of!(Frame, first_entry));
        let b = &mut *values.b;
        let (index, elsewhere) = (b.ins().isub(entry, first), b.create_block());
        let calls: Vec<_> = targets.iter().map(|&target| b.func.dfg.block_call(target, &[])).collect();
        let otherwise = b.func.dfg.block_call(elsewhere, &[]);
        let table = b.create_jump_table(JumpTableData::new(otherwise, &calls));
        b.ins().br_table(index, table);
        b.switch_to_block(elsewhere);
        values.store_in_frame(pc, offset_of!(Frame, pc));
        self.leave(values.b, WayOut { exit: Exit::Elsewhere, address: None, uncounted: Spent::default() });
        values.rewind(0);
    }

    /// A block that goes on to the version of an entry for the present state of the pipeline.
    fn choose_version(&mut self, values: &mut Values, address: u32, versions: &[(u32, Block)], reg: Reg) -> Block {
        let entrance = values.b.create_block();
        values.b.switch_to_block(entrance);
        let present = values.load(Variable::Reg(reg));
        values.rewind(0);
        let b = &mut *values.b;
        for &(pipeline, block) in versions {
            let (differs, other) =
                (b.ins().icmp_imm_u(IntCC::NotEqual, present, i64::from(pipeline)), b.create_block());
            b.ins().brif(differs, other, &[], block, &[]);
            b.switch_to_block(other);
            b.set_cold_block(other);
        }
        self.leave(b, WayOut { exit: Exit::Interpret, address: Some(address), uncounted: Spent::default() });
        entrance
    }
}
