//! Breakpoints by line, function and instruction, and on data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blessim_core::Direction;
use blessim_debug::eval::Scope;
use blessim_debug::expr::{self, Dialect};
use blessim_debug::suspensions::{Point, Site, Suspensions};
use blessim_debug::value::Object;
use blessim_debug::{Debugger, Error, Result, Target, fail, harness, lines};
use blessim_host::real_path;
use blessim_program::SourceFile;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::frames::{self, Numbering};
use crate::memory;
use crate::variables::{Node, Variables};
use crate::wire::Request;

#[derive(Deserialize)]
struct Source {
    path: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Arguments {
    source: Option<Source>,
    #[serde(default)]
    breakpoints: Vec<Requested>,
}

/// A breakpoint of any kind, as the client has asked for it.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requested {
    #[serde(skip)]
    id: u32,
    line: Option<u32>,
    name: Option<String>,
    instruction_reference: Option<String>,
    offset: Option<i64>,
    data_id: Option<String>,
    access_type: Option<Access>,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Access {
    Read,
    Write,
    ReadWrite,
}

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Source(String),
    Functions,
    Instructions,
    Data,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DataArguments {
    variables_reference: Option<usize>,
    frame_id: Option<usize>,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lines {
    source: Source,
    line: u32,
    end_line: Option<u32>,
}

#[derive(Default)]
pub struct Breakpoints {
    requested: BTreeMap<Group, Vec<Requested>>,
    last_id: u32,
    /// The objects that data breakpoints can watch, by the `dataId` that the client was given for each.
    objects: BTreeMap<String, Object>,
}

impl Source {
    fn into_path(self) -> Result<String> {
        self.path.or(self.name).ok_or(Error::new("the source has no path"))
    }
}

impl Breakpoints {
    /// Replaces a group. With no firmware yet, they wait for [`Self::place_all`].
    pub fn set(
        &mut self,
        mut debugger: Option<&mut Debugger>,
        request: &Request,
        numbering: Numbering,
    ) -> Result<Value> {
        let Arguments { source, mut breakpoints } = request.arguments()?;
        let group = match &*request.command {
            "setFunctionBreakpoints" => Group::Functions,
            "setInstructionBreakpoints" => Group::Instructions,
            "setDataBreakpoints" => Group::Data,
            _ => Group::Source(source.ok_or(Error::new("setBreakpoints: missing field `source`"))?.into_path()?),
        };
        for breakpoint in &mut breakpoints {
            self.last_id += 1;
            breakpoint.id = self.last_id;
        }
        let old = self.requested.insert(group.clone(), breakpoints.clone()).unwrap_or_default();
        if let Some((suspensions, target)) = debugger.as_mut().map(|debugger| debugger.hook::<Suspensions>()) {
            old.iter().for_each(|breakpoint| suspensions.remove(target, breakpoint.id));
        }
        let place = |breakpoint: &Requested| match &mut debugger {
            Some(debugger) => self.place(debugger, &group, breakpoint, numbering),
            None => json!({ "id": breakpoint.id, "verified": false, "message": "no firmware is launched yet" }),
        };
        Ok(json!({ "breakpoints": breakpoints.iter().map(place).collect::<Vec<_>>() }))
    }

    /// Sets all the breakpoints in firmware that has just been launched, and describes each for the client.
    pub fn place_all(&mut self, debugger: &mut Debugger, numbering: Numbering) -> Vec<Value> {
        self.objects.clear();
        let all = self
            .requested
            .iter()
            .flat_map(|(group, requested)| requested.iter().map(move |breakpoint| (group, breakpoint)));
        all.map(|(group, breakpoint)| self.place(debugger, group, breakpoint, numbering)).collect()
    }

    /// The protocol's reason for a stop at one of them.
    pub fn reason(&self, id: u32) -> &'static str {
        match self.requested.iter().find(|(_, requested)| requested.iter().any(|breakpoint| breakpoint.id == id)) {
            Some((Group::Functions, _)) => "function breakpoint",
            Some((Group::Instructions, _)) => "instruction breakpoint",
            Some((Group::Data, _)) => "data breakpoint",
            _ => "breakpoint",
        }
    }

    /// Answers `dataBreakpointInfo`.
    pub fn describe_data(&mut self, scope: &mut dyn Scope, variables: &Variables, request: &Request) -> Result<Value> {
        let DataArguments { variables_reference, frame_id, name } = request.arguments()?;
        let node = match variables_reference.filter(|&reference| reference != 0) {
            Some(reference) => variables.child(scope, reference, &name)?,
            None => Node::Expression(frames::depth(frame_id), name.clone()),
        };
        Ok(match node.object(scope) {
            Ok(object) => {
                let id = format!("{name} at {}", memory::reference(scope.target(), object.cell));
                self.objects.insert(id.clone(), object);
                json!({ "dataId": id, "description": name, "accessTypes": ["read", "write", "readWrite"] })
            }
            Err(error) => json!({ "dataId": null, "description": error.message }),
        })
    }

    fn place(&self, debugger: &mut Debugger, group: &Group, breakpoint: &Requested, numbering: Numbering) -> Value {
        let (suspensions, target) = debugger.hook::<Suspensions>();
        let placed = self.site(target, group, breakpoint, numbering).and_then(|site| {
            let address = if let Site::Code(address) = site { Some(address) } else { None };
            let point = breakpoint.point(target, site)?;
            suspensions.add(target, point);
            Ok(address)
        });
        let address = match placed {
            Ok(address) => address,
            Err(error) => {
                return json!({ "id": breakpoint.id, "verified": false, "message": error.message, "line": breakpoint.line });
            }
        };
        let line = address.and_then(|address| lines::describe(target, address).line);
        json!({
            "id": breakpoint.id,
            "verified": true,
            "source": line.as_ref().and_then(frames::source),
            "line": line.map(|line| numbering.for_client(line.number)),
            "instructionReference": address.map(|address| format!("{address:#06x}")),
        })
    }

    fn site(&self, target: &mut Target, group: &Group, breakpoint: &Requested, numbering: Numbering) -> Result<Site> {
        Ok(match (group, breakpoint) {
            (Group::Source(path), &Requested { line: Some(line), .. }) => {
                source_file(target, path)?;
                Site::Code(lines::address_of(target, path, numbering.of_client(line))?)
            }
            (Group::Functions, Requested { name: Some(name), .. }) => {
                Site::Code(harness::function_address(target, &expr::parse(name, 0, Dialect::Script)?)?)
            }
            (Group::Instructions, Requested { instruction_reference: Some(reference), offset, .. }) => {
                Site::Code(memory::code_address(target, reference, offset.unwrap_or(0))?)
            }
            (Group::Data, Requested { data_id: Some(id), .. }) if let Some(object) = self.objects.get(id) => {
                let directions: &[_] = match breakpoint.access_type.unwrap_or(Access::Write) {
                    Access::Read => &[Direction::Read],
                    Access::Write => &[Direction::Write],
                    Access::ReadWrite => &[Direction::Read, Direction::Write],
                };
                Site::Data(object.clone(), directions)
            }
            _ => fail!("this names no place to break at"),
        })
    }
}

impl Requested {
    fn point(&self, target: &mut Target, site: Site) -> Result<Point> {
        let mut point = Point::new(target, self.id, site)?;
        let [condition, hits, message] = [&self.condition, &self.hit_condition, &self.log_message]
            .map(|text| text.as_deref().filter(|text| !text.trim().is_empty()));
        condition.map_or(Ok(()), |text| point.set_condition(target, text))?;
        hits.map_or(Ok(()), |text| point.set_hit_rule(text))?;
        message.map_or(Ok(()), |text| point.set_message(target, text))?;
        Ok(point)
    }
}

/// The source at a path. An editor may have a file open that only shares its name with one.
fn source_file(target: &mut Target, path: &str) -> Result<Arc<SourceFile>> {
    let file = lines::find_file(target, path)?;
    match (&file.path, real_path(path)) {
        (Some(own), Ok(named)) if *own != named => fail!("the firmware was built from {}", own.display()),
        _ => Ok(file),
    }
}

/// Answers `breakpointLocations`.
pub fn locations(target: &mut Target, request: &Request, numbering: Numbering) -> Result<Value> {
    let Lines { source, line, end_line } = request.arguments()?;
    let (file, ranges) = (source_file(target, &source.into_path()?).ok(), lines::ranges(target));
    let own = ranges.all().iter().filter(|range| file.as_ref().is_some_and(|file| Arc::ptr_eq(file, &range.file)));
    let numbers: BTreeSet<_> = own.map(|range| numbering.for_client(range.line)).collect();
    let wanted = numbers.into_iter().filter(|number| (line..=end_line.unwrap_or(line)).contains(number));
    Ok(json!({ "breakpoints": wanted.map(|line| json!({ "line": line })).collect::<Vec<_>>() }))
}
