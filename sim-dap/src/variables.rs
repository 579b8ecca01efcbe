//! Locals, globals, registers and parts, as trees.

use std::collections::BTreeMap;

use blessim_core::{Area, Machine};
use blessim_debug::data::{self, Style};
use blessim_debug::eval::{Evaluator, Scope};
use blessim_debug::expr::{self, Dialect, Expr};
use blessim_debug::memory::{Place, chip_names};
use blessim_debug::value::{Object, Value as Datum, parts};
use blessim_debug::{Error, Result, Target, locals};
use blessim_program::{Scope as Visibility, Type};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::Request;
use crate::{frames, memory};

/// Something that shows in a tree.
#[derive(Clone)]
pub enum Node {
    Locals(usize),
    Globals,
    /// Those of the CPU.
    Registers,
    /// The registers of the chip's devices.
    Devices,
    Parts,
    Part(usize),
    /// An expression, and the frame whose locals it sees.
    Expression(Option<usize>, String),
    /// A register with its named bits, or one of those bits.
    Place(Place, Vec<(String, Node)>),
    ProgramCounter,
    /// A value that cannot be changed here.
    Text(String),
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Format {
    #[serde(default)]
    hex: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameArguments {
    frame_id: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    variables_reference: usize,
    filter: Option<String>,
    start: Option<usize>,
    count: Option<usize>,
    format: Option<Format>,
    name: Option<String>,
    value: Option<String>,
}

/// The nodes that the client has been given references to, since the firmware stopped. They count from 1.
#[derive(Default)]
pub struct Variables(Vec<Node>);

fn parse(text: &str) -> Result<Expr> {
    expr::parse(text, 0, Dialect::Script)
}

fn evaluator(scope: &mut dyn Scope, frame: Option<usize>) -> Evaluator<'_> {
    match frame {
        Some(frame) => Evaluator::in_frame(scope, frame),
        None => Evaluator::new(scope),
    }
}

impl Node {
    fn children(&self, scope: &mut dyn Scope) -> Result<Vec<(String, Node)>> {
        let target = scope.target();
        Ok(match self {
            &Node::Locals(frame) => {
                let all = locals::in_frame(target, frame).unwrap_or_default();
                let is_hidden = |n: usize| all[n + 1..].iter().any(|inner| inner.name == all[n].name);
                let node = |local: &locals::Variable| match local.home {
                    locals::Home::Unavailable(why) => Node::Text(format!("<{why}>")),
                    _ => Node::Expression(Some(frame), local.name.clone()),
                };
                (0..all.len()).filter(|&n| !is_hidden(n)).map(|n| (all[n].name.clone(), node(&all[n]))).collect()
            }
            Node::Globals => globals(target),
            Node::Registers => registers(target),
            Node::Devices => {
                let named = named_places(&mut target.machine).into_iter();
                named.filter(|&(_, place, _)| is_of_device(place)).map(|(name, _, node)| (name.into(), node)).collect()
            }
            Node::Place(_, bits) => bits.clone(),
            Node::Parts => {
                let parts = target.machine.circuit().layout().parts.iter().enumerate();
                parts.map(|(number, part)| (part.name.clone(), Node::Part(number))).collect()
            }
            &Node::Part(number) => {
                let part = &target.machine.circuit().layout().parts[number];
                let node = |value| Node::Expression(None, format!("{}.{value}", part.name));
                part.values.iter().map(|&value| (value.into(), node(value))).collect()
            }
            Node::Expression(frame, text) => {
                let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_.:[]".contains(c));
                let whole = if is_plain { text.clone() } else { format!("({text})") };
                let part = |suffix: String| {
                    (suffix.trim_start_matches('.').into(), Node::Expression(*frame, format!("{whole}{suffix}")))
                };
                match evaluator(scope, *frame).value(&parse(text)?)?.plain() {
                    Datum::Data(data) => parts(&data.ty).iter().map(|member| part(member.suffix())).collect(),
                    Datum::List(items) => (0..items.len()).map(|n| part(format!("[{n}]"))).collect(),
                    Datum::Pointer(_) => vec![(format!("*{whole}"), Node::Expression(*frame, format!("*{whole}")))],
                    _ => Vec::new(),
                }
            }
            Node::ProgramCounter | Node::Text(_) => Vec::new(),
        })
    }

    /// The memory that it stands for.
    pub fn object(&self, scope: &mut dyn Scope) -> Result<Object> {
        match self {
            Node::Expression(frame, text) => evaluator(scope, *frame).object(&parse(text)?),
            Node::Place(place, _) if let Some(cell) = place.cell() => Ok(Object::new(cell, Type::unsigned(1))),
            _ => Err(Error::new("this is not in memory")),
        }
    }

    /// Gives it the value of an expression.
    pub fn set(&self, scope: &mut dyn Scope, text: &str) -> Result {
        let frame = if let Node::Expression(frame, _) = self { *frame } else { None };
        let value = evaluator(scope, frame).value(&parse(text)?)?;
        match self {
            Node::Expression(_, own) => evaluator(scope, frame).assign(&parse(own)?, value),
            Node::Place(place, _) => scope.write(*place, place.fit(value.int()?.try_into().map_err(Error::new)?)?),
            Node::ProgramCounter => {
                let address = memory::code_address(scope.target(), &value.address()?.to_string(), 0)?;
                scope.target().machine.set_pc(address);
                Ok(())
            }
            _ => Err(Error::new("this cannot be changed")),
        }
    }
}

fn is_of_device(place: Place) -> bool {
    place.bits.is_none() && place.memory.space().is_some()
}

/// Each name that the chip gives, with its place and its node.
fn named_places(machine: &mut Machine) -> Vec<(&'static str, Place, Node)> {
    let (names, mut bits_by_cell) = (Vec::from_iter(chip_names(machine)), BTreeMap::<_, Vec<_>>::new());
    for &(name, place) in names.iter().filter(|(_, place)| place.bits.is_some()) {
        bits_by_cell.entry(place.cell()).or_default().push((name.to_owned(), Node::Place(place, Vec::new())));
    }
    let bits_of = |place: Place| bits_by_cell.get(&place.cell()).filter(|_| place.bits.is_none()).cloned();
    let node = |place| Node::Place(place, bits_of(place).unwrap_or_default());
    names.into_iter().map(|(name, place)| (name, place, node(place))).collect()
}

/// The CPU's registers, and those halves of them that have flags.
fn registers(Target { machine, .. }: &mut Target) -> Vec<(String, Node)> {
    let (named, mut all) = (named_places(machine), vec![("PC".to_owned(), Node::ProgramCounter)]);
    for register in machine.registers() {
        let node = named.iter().rfind(|(name, ..)| *name == register.name).map(|(.., node)| node.clone());
        all.push((register.name.into(), node.unwrap_or(Node::Text(format!("{:#x}", register.value)))));
    }
    for (name, place, node) in named {
        let has_flags = matches!(&node, Node::Place(_, bits) if !bits.is_empty());
        if has_flags && place.memory.space().is_none() && all.iter().all(|(known, _)| known != name) {
            all.push((name.into(), node));
        }
    }
    all
}

/// The variables of C that have no function for their scope.
fn globals(Target { program, .. }: &Target) -> Vec<(String, Node)> {
    let is_data = |symbol| program.type_of(symbol).is_some_and(|ty| !matches!(ty, Type::Function(_)));
    let is_register =
        |storage| matches!(storage, blessim_program::Storage::Register | blessim_program::Storage::RegisterBit);
    let listed = program.symbols().iter().filter(|symbol| {
        !matches!(symbol.scope, Visibility::Local(_)) && !symbol.is_string_literal() && !is_register(symbol.storage)
    });
    let mut globals: Vec<_> = (listed.filter(|symbol| is_data(symbol)))
        .map(|symbol| {
            let qualified = if symbol.module.is_empty() { symbol.name.clone() } else { symbol.qualified() };
            let is_unique = program.symbol(&symbol.name).is_ok_and(|found| std::ptr::eq(found, symbol));
            (if is_unique { symbol.name.clone() } else { qualified.clone() }, Node::Expression(None, qualified))
        })
        .collect();
    globals.sort_by(|a, b| a.0.cmp(&b.0));
    globals
}

impl Variables {
    fn add(&mut self, node: Node) -> usize {
        self.0.push(node);
        self.0.len()
    }

    fn children(&self, scope: &mut dyn Scope, reference: usize) -> Result<Vec<(String, Node)>> {
        let node = self.0.get(reference.wrapping_sub(1));
        node.ok_or_else(|| Error::new(format!("there is no variable with the reference {reference}")))?.children(scope)
    }

    pub fn child(&self, scope: &mut dyn Scope, reference: usize, name: &str) -> Result<Node> {
        let children = self.children(scope, reference)?;
        let found = children.iter().find(|(known, _)| known == name).map(|(_, node)| node.clone());
        found.ok_or_else(|| Error::unknown("variable", name, children.iter().map(|(known, _)| &**known)))
    }

    pub fn scopes(&mut self, target: &mut Target, request: &Request) -> Result<Value> {
        let depth = frames::depth(Some(request.arguments::<FrameArguments>()?.frame_id));
        if depth
            .is_some_and(|depth| blessim_debug::frames::activations(target, blessim_debug::frames::ALL).len() <= depth)
        {
            return Err(Error::new("there is no such frame"));
        }
        let has_devices = chip_names(&mut target.machine).any(|(_, place)| is_of_device(place));
        let all = [
            depth.map(|depth| ("Locals", Some("locals"), Node::Locals(depth))),
            Some(("Globals", None, Node::Globals)),
            Some(("Registers", Some("registers"), Node::Registers)),
            has_devices.then_some(("Device registers", Some("registers"), Node::Devices)),
            (!target.machine.circuit().is_empty()).then_some(("Parts", None, Node::Parts)),
        ];
        let scopes = all.into_iter().flatten().map(|(name, hint, node)| {
            json!({ "name": name, "presentationHint": hint, "variablesReference": self.add(node), "expensive": false })
        });
        Ok(json!({ "scopes": scopes.collect::<Vec<_>>() }))
    }

    pub fn list(&mut self, scope: &mut dyn Scope, request: &Request) -> Result<Value> {
        let Arguments { variables_reference, filter, start, count, format, .. } = request.arguments()?;
        let mut children = self.children(scope, variables_reference)?;
        children
            .retain(|(name, _)| filter.as_ref().is_none_or(|filter| (filter == "indexed") == name.starts_with('[')));
        let page = children.into_iter().skip(start.unwrap_or(0)).take(count.filter(|&it| it > 0).unwrap_or(usize::MAX));
        let variables = page.map(|(name, node)| {
            let unreadable = |error: Error| json!({ "value": format!("<{error}>"), "variablesReference": 0 });
            let mut variable = self.describe(scope, node, format.unwrap_or_default()).unwrap_or_else(unreadable);
            variable["name"] = name.into();
            variable
        });
        Ok(json!({ "variables": variables.collect::<Vec<_>>() }))
    }

    pub fn set(&mut self, scope: &mut dyn Scope, request: &Request) -> Result<Value> {
        let Arguments { variables_reference, name: Some(name), value: Some(value), format, .. } =
            request.arguments()?
        else {
            return Err(Error::new("setVariable needs `name` and `value`"));
        };
        let node = self.child(scope, variables_reference, &name)?;
        node.set(scope, &value)?;
        self.describe(scope, node, format.unwrap_or_default())
    }

    /// The fields that a variable shares with the answers to `evaluate` and `setVariable`.
    pub fn describe(&mut self, scope: &mut dyn Scope, node: Node, format: Format) -> Result<Value> {
        let (mut fields, has_children) = match &node {
            Node::Expression(frame, text) => {
                let value = evaluator(scope, *frame).value(&parse(text)?)?;
                let (ty, count, cell, has_children) = match value.plain() {
                    Datum::Data(data) => {
                        let count = if let Type::Array(count, _) = data.ty { Some(count as usize) } else { None };
                        (Some(data.ty.to_string()), count, data.home, true)
                    }
                    Datum::List(items) => (None, Some(items.len()), None, true),
                    Datum::Pointer(pointer) => (
                        Some(format!("{} *", pointer.to)),
                        None,
                        pointer.cell,
                        pointer.cell.is_some() && pointer.to.size() > 0,
                    ),
                    Datum::Typed(_, ty) => (Some(ty.to_string()), None, None, false),
                    Datum::Single(_) => (Some("float".into()), None, None, false),
                    _ => (None, None, None, false),
                };
                let own = || node.object(scope).ok().map(|object| object.cell);
                let cell = cell.or_else(own).filter(|cell| matches!(cell.area, Area::Space(_)));
                let target = scope.target();
                let fields = json!({
                    "value": data::show_as(target, &value, Style { hex: format.hex, ..Style::default() }),
                    "type": ty,
                    "evaluateName": text,
                    "indexedVariables": count,
                    "memoryReference": cell.map(|cell| memory::reference(target, cell)),
                });
                (fields, has_children)
            }
            Node::Place(place, bits) => {
                let (value, digits) = (scope.read(*place), usize::from(place.width().div_ceil(4)));
                let text = if place.width() == 1 { value.to_string() } else { format!("0x{value:0digits$x}") };
                (json!({ "value": text }), !bits.is_empty())
            }
            Node::ProgramCounter => {
                let address = format!("{:#06x}", scope.target().machine.pc());
                (json!({ "value": address, "memoryReference": address }), false)
            }
            &Node::Part(number) => {
                (json!({ "value": scope.target().machine.circuit().layout().parts[number].model }), true)
            }
            Node::Text(text) => (json!({ "value": text, "presentationHint": { "attributes": ["readOnly"] } }), false),
            _ => (json!({ "value": "" }), true),
        };
        fields["variablesReference"] = if has_children { self.add(node) } else { 0 }.into();
        Ok(fields)
    }
}
