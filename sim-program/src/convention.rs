//! Where one function takes its arguments and leaves its result.

use std::borrow::Cow;
use std::ops::Range;

use blessim_core::{Cell, Machine, Slot};

use crate::types::Signature;
use crate::{Function, Location, Program, SecondStack, Symbol, Type};

/// No CPU here has a stack of more bytes.
const LARGEST_PARAMETER: u32 = 0x1_0000;

/// How one function is called. Each list of slots is in the order that the bytes of its value have in memory.
#[derive(Clone, Debug, Default)]
pub struct Convention {
    /// Where each argument is on entry.
    pub arguments: Vec<Vec<Slot>>,
    /// Where the result is on return.
    pub result: Vec<Slot>,
    /// Where the caller passes a pointer to room for the result, if it does not fit in registers.
    pub result_pointer: Vec<Slot>,
    /// Whether `result` is a generic pointer to the result, which lies in the function's own memory.
    pub returns_pointer: bool,
    /// How many bytes the caller pushes, apart from the return address.
    pub stacked: u32,
    /// Whether the function takes those off the stack.
    pub callee_pops: bool,
    /// If there is one, each [`Slot::Stack`] of the arguments and of `result_pointer` counts from its pointer.
    pub second_stack: Option<SecondStack>,
    /// What a caller goes through to select the function's bank.
    pub trampoline: Option<Trampoline>,
    /// If there is one, the slots name the first bank of registers and mean the one that is selected.
    pub bank_select: Option<BankSelect>,
}

/// How a CPU chooses among its banks of registers.
#[derive(Clone, Debug)]
pub struct BankSelect {
    /// The register that chooses.
    pub cell: Cell,
    /// Its bits that are added to the address of a register.
    pub mask: u8,
    /// The first bank.
    pub registers: Range<Cell>,
}

/// The firmware's own routine that selects a bank, and selects the caller's again afterwards.
#[derive(Clone, Debug)]
pub struct Trampoline {
    /// Where a caller enters it, with the stack as for a plain call.
    pub entry: u32,
    /// Where it takes the function's address and bank, each with its byte.
    pub destination: Vec<(Slot, u8)>,
    /// How many more bytes are on the stack when it has reached the function.
    pub pushed: u32,
    /// Where the function jumps to, unless it returns as any other does.
    pub exit: Option<u32>,
}

impl Convention {
    /// Some of its slots as [`Machine::read_slots`] takes them, when the machine is at the function's first instruction.
    pub fn on_entry<'a>(&self, machine: &mut Machine, slots: &'a [Slot]) -> Cow<'a, [Slot]> {
        let Some(trampoline) = self.trampoline.as_ref().filter(|_| self.second_stack.is_none()) else {
            return self.for_caller(machine, slots);
        };
        let deeper = if machine.stack().grows_up { -(trampoline.pushed as i32) } else { trampoline.pushed as i32 };
        slots
            .iter()
            .map(|&slot| if let Slot::Stack(offset) = slot { Slot::Stack(offset + deeper) } else { slot })
            .collect()
    }

    /// Some of its slots, with their registers in the bank that is selected now.
    pub fn in_selected_bank<'a>(&self, machine: &mut Machine, slots: &'a [Slot]) -> Cow<'a, [Slot]> {
        let Some(BankSelect { cell, mask, registers }) = &self.bank_select else { return slots.into() };
        let offset = machine.peek(*cell) & u32::from(*mask);
        let moved = |slot: &Slot| match *slot {
            Slot::Cell(own) if registers.contains(&own) => Slot::Cell(Cell { address: own.address + offset, ..own }),
            other => other,
        };
        slots.iter().map(moved).collect()
    }

    /// As [`Self::on_entry`], when a caller has pushed everything and has yet to go through any trampoline.
    pub fn for_caller<'a>(&self, machine: &mut Machine, slots: &'a [Slot]) -> Cow<'a, [Slot]> {
        let slots = self.in_selected_bank(machine, slots);
        let Some(stack) = &self.second_stack else { return slots };
        let top = stack.top(machine);
        slots
            .iter()
            .map(|&slot| if let Slot::Stack(offset) = slot { Slot::Cell(stack.cell(top, offset)) } else { slot })
            .collect()
    }
}

/// A function whose convention is wanted.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Callee<'a> {
    pub program: &'a Program,
    pub symbol: &'a Symbol,
    /// Its prototype, with one more parameter for each argument that stands for `...`.
    pub signature: &'a Signature,
}

impl<'a> Callee<'a> {
    /// The types of its parameters.
    pub fn parameters(&self) -> impl DoubleEndedIterator<Item = &'a Type> + ExactSizeIterator + use<'a> {
        self.signature.parameters.as_deref().unwrap_or_default().iter().map(|parameter| &parameter.ty)
    }

    /// What the `.cdb` says of it.
    pub fn function(&self) -> Option<&'a Function> {
        let function = self.program.function_at(self.symbol.address)?;
        (function.addresses.start == self.symbol.address && !self.symbol.is_placeholder()).then_some(function)
    }

    /// Whether it is called through a bank switch.
    pub fn is_banked(&self) -> bool {
        self.signature.has("banked") || self.function().is_some_and(|function| function.banked)
    }

    /// The sizes of the parameters that the `.cdb` has on the stack, from the one pushed last.
    /// Nothing, if it has too few records to tell.
    fn built_stacked(&self) -> Option<Vec<u32>> {
        let grows_up = self.program.architecture().stack().grows_up;
        // On most ports, a listing has only the static locals.
        let is_listed =
            |it: &Function| self.program.toolchain().has_fixed_locals() || !self.program.is_untyped(&it.module);
        let locals = &self.function().filter(|function| !function.locals.is_empty() && is_listed(function))?.locals;
        let mut stacked: Vec<_> = (locals.iter())
            .filter_map(|local| match local.location {
                Location::Stack(offset) if offset != 0 && (offset < 0) == grows_up => {
                    Some((offset.abs(), local.ty.size()))
                }
                _ => None,
            })
            .collect();
        stacked.sort_unstable();
        Some(stacked.into_iter().map(|(_, size)| size).collect())
    }

    /// Whether the `.cdb` has the parameters on the stack that a convention would put there.
    pub fn agrees_with(&self, convention: &Convention) -> Option<bool> {
        let mut stacked: Vec<_> = (convention.arguments.iter())
            .filter_map(|slots| match slots.first()? {
                Slot::Stack(offset) => Some((offset.abs(), slots.len() as u32)),
                _ => None,
            })
            .collect();
        stacked.sort_unstable();
        stacked.retain(|_| convention.second_stack.is_none());
        let (built, sizes) = (self.built_stacked()?, stacked.into_iter().map(|(_, size)| size).collect::<Vec<_>>());
        Some(if self.signature.variadic { sizes.starts_with(&built) } else { sizes == built })
    }

    /// Its convention, checked against what the debug files know of it.
    pub fn convention(&self) -> Result<Convention, String> {
        let (function, result) = (self.function(), &self.signature.result);
        if self.signature.attributes.iter().any(|word| word.starts_with("interrupt") || word == "trap")
            || function.is_some_and(|f| f.interrupt)
        {
            return Err("it is an interrupt handler".into());
        }
        if matches!(result, Type::Array(..)) {
            return Err("it is declared to return an array".into());
        } else if self.parameters().any(|ty| ty.size() > LARGEST_PARAMETER) {
            return Err("it is declared with a parameter that is larger than the memory".into());
        }
        // The `.cdb` writes a result of `long long` as `int`, and gives no size for one of `_BitInt`.
        if let Some(Function { result: built, .. }) = function.filter(|_| self.symbol.ty.is_some())
            && !result.is_laid_out_like(built)
            && (result.size(), built.size()) != (8, 2)
            && !matches!((result, built), (Type::BitInt(..), Type::Bool | Type::BitInt(..)))
        {
            return Err(format!("it is declared to return {result}, but was built to return {built}"));
        }
        let convention = self.program.toolchain().convention(self)?;
        if self.agrees_with(&convention) == Some(false) {
            return Err("its declaration does not match the parameters that it was built to take from the stack".into());
        }
        Ok(convention)
    }
}
