//! `fuzz`: a body once for each of many inputs.

use std::sync::{Arc, PoisonError};

use blessim_debug::eval::Evaluator;
use blessim_debug::expr::{self, Dialect, Expr, Node, Tokens};
use blessim_debug::guidance::{Edge, Edges, NewEdges, Trace, Tracer};
use blessim_debug::value::Value;
use blessim_debug::{Error, Result};
use blessim_program::Type;

use super::cases::{Cases, Given, Report};
use crate::flow::{Flow, Halt, halt};
use crate::fuzz::{BlockId, Domain, FoundFile, Fuzzing, Input, Sample, Search, Subject, shrink};
use crate::host::Host;
use crate::report::{complain_of_check, shorten};
use crate::runs::start_up_if_needed;
use crate::syntax::{Kind, Line, Parameter, Range, Statement};
use crate::trial::Failure;

/// Shrinking ends after so many instructions, as each input of a hang takes all of its time.
const SHRINKING: u64 = 500_000_000;

/// A block that is under way.
struct Block<'a> {
    cases: Cases<'a>,
    domain: &'a Domain,
}

pub fn fuzz(host: &mut dyn Host, statement: &Statement, parameters: &[Parameter]) -> Flow {
    let script = host.script();
    if script.procedures.leads_to(statement.block(), |kind| matches!(kind, Kind::Fuzz(_))) {
        halt!("a `fuzz` block cannot hold another; give one all the names, as in `fuzz a in 0..9, b in 0..9`");
    }
    let id = script.blocks.next(format!("{}:{}", statement.line.file, statement.line.number));
    start_up_if_needed(host)?;
    let mut domain = Domain::default();
    for parameter in parameters {
        add(host, statement, parameter, &mut domain).map_err(|error| error.at(parameter.at))?;
    }
    let stored = stored_inputs(host, &id, &domain)?;
    match host.script().blocks.fuzzing.clone() {
        Fuzzing::Sample => return sample(host, statement, &domain, stored),
        Fuzzing::List(list) => list.lock().unwrap_or_else(PoisonError::into_inner).push(id),
        Fuzzing::Search(search) if search.block == id => {
            let mut block = Block { cases: Cases::begin(host, statement)?, domain: &domain };
            block.search(host, &search, &stored.into_iter().map(|(input, _)| input).collect::<Vec<_>>());
            block.cases.finish(host, None)?;
            host.leave_scripts();
            return Err(Halt::Leaving);
        }
        Fuzzing::Search(_) => {}
    }
    Ok(())
}

/// Adds a name to the domain.
fn add(host: &mut dyn Host, statement: &Statement, parameter: &Parameter, domain: &mut Domain) -> Result {
    let Parameter { name, range, .. } = parameter;
    if !is_used(host, statement, name) {
        return Err(Error::new(format!("the block never uses `{name}`, so all its inputs would be the same")));
    }
    match range {
        Range::Type(text) => domain.add_type(name, &c_type(host, text)?),
        Range::Bytes { lengths, alphabet } => {
            let mut evaluator = Evaluator::new(host);
            let (lengths, alphabet) = (evaluator.value(lengths)?, alphabet.as_ref().map(|it| evaluator.value(it)));
            domain.add_bytes(host.target(), name, &lengths, alphabet.transpose()?.as_ref())
        }
        Range::Set(set) => {
            let may_be_type = matches!(&set.node, Node::Name(_) | Node::Index(_));
            match may_be_type.then(|| c_type(host, statement.quote(set))) {
                Some(Ok(ty)) => domain.add_type(name, &ty),
                _ => Evaluator::new(host).value(set).and_then(|set| domain.add_set(host.target(), name, &set)),
            }
        }
    }
}

/// A type as a cast writes it, or an array of one, as in `int16_t[4]`.
fn c_type(host: &mut dyn Host, text: &str) -> Result<Type> {
    let (element, counts) = text.split_once('[').unwrap_or((text, ""));
    let target = host.target();
    let element = target.meanings.c_type(&target.program, element.trim())?;
    counts.rsplit('[').filter(|count| !count.is_empty()).try_fold(element, |element, count| {
        let count = expr::parse(count.trim_end_matches([']', ' ']), 0, Dialect::Script);
        let count = count.and_then(|count| Evaluator::new(host).value_as(&count, Value::int)).map_err(Error::new)?;
        Ok(Type::Array(count.clamp(0, u32::MAX.into()) as u32, element.into()))
    })
}

/// Whether a name stands anywhere in a block, or in a procedure that it calls.
fn is_used(host: &mut dyn Host, statement: &Statement, name: &str) -> bool {
    let mut is_used = false;
    host.script().procedures.walk(statement.block(), |inner| {
        is_used |=
            inner.script_to_run().is_some() || Tokens::new(&inner.line.text, inner.at).names().any(|it| it == name);
    });
    is_used
}

/// The stored findings that fit a block, each with the name of its file.
fn stored_inputs(host: &mut dyn Host, id: &BlockId, domain: &Domain) -> Flow<Vec<(Input, Arc<str>)>> {
    if !host.script().blocks.stored.is_loaded {
        let files = host.found_files()?;
        let errors = host.script().blocks.stored.load(files);
        errors.iter().for_each(|(line, error)| complain_of_check(host, line, error.clone()));
        if !errors.is_empty() {
            return Err(Halt::Failed);
        }
    }
    let (names, mut inputs) = (domain.names().map(|name| &**name).collect::<Vec<_>>(), Vec::new());
    for (number, given) in host.script().blocks.stored.matching(id.test.as_deref(), &names) {
        let blame = |n: usize, error: Error| (given[n].line.clone(), Error { at: Some(given[n].value.at), ..error });
        let value = |(n, expr): (usize, &Expr)| Evaluator::new(host).value(expr).map_err(|error| blame(n, error));
        let values: std::result::Result<Vec<_>, _> = given.iter().map(|it| &it.value).enumerate().map(value).collect();
        let input = values.and_then(|values| {
            domain.read(host.target(), &values).map_err(|error| blame(error.at.unwrap_or(0), error))
        });
        let misfit = input.map(|input| inputs.push((input, given[0].line.file.clone()))).err();
        host.script().blocks.stored.note(number, misfit);
    }
    Ok(inputs)
}

/// Fails for each stored finding that no block has run. If the scripts were not `is_whole`, only misfits count.
pub fn judge_stored(host: &mut dyn Host, is_whole: bool) {
    if !host.script().blocks.stored.is_loaded && is_whole {
        // With no `fuzz` block, what is no finding may be any other data.
        let files = host.found_files().unwrap_or_default();
        let names_test = |file: &FoundFile| file.text.lines().any(|line| line.starts_with("test = \""));
        host.script().blocks.stored.load(files.into_iter().filter(names_test).collect());
    }
    let script = host.script();
    let (cases, is_whole) = (&script.results.cases, is_whole && script.suite.selection.is_empty());
    let has_failed = |name: &str| cases.iter().any(|case| case.name == name && case.verdict != crate::Verdict::Passed);
    let errors: Vec<(Arc<Line>, _)> = script.blocks.stored.unused(|test| !is_whole || test.is_some_and(has_failed));
    errors.into_iter().for_each(|(line, error)| complain_of_check(host, &line, error));
}

/// Runs the stored findings and the fixed sample.
fn sample(host: &mut dyn Host, statement: &Statement, domain: &Domain, stored: Vec<(Input, Arc<str>)>) -> Flow {
    let mut block = Block { cases: Cases::begin(host, statement)?, domain };
    let checks = host.script().checks;
    let sample = Sample::of(&domain.fields).inputs.into_iter().map(|input| (input, None));
    let mut inputs = stored.into_iter().map(|(input, file)| (input, Some(file))).chain(sample);
    let report = inputs.find_map(|(input, file)| {
        let failure = block.run(host, &input, None)?;
        Some(match file {
            Some(file) => block.report(host, &input, failure, Some(&file)),
            None => {
                let (input, failure) = block.shrink(host, input, failure, || false);
                block.report(host, &input, failure, None)
            }
        })
    });
    let has_checked = block.cases.instructions > 0 || host.script().checks > checks;
    block.cases.finish(host, report)?;
    if !has_checked {
        halt!("this block has checked nothing: for no input did it run the firmware or a check");
    }
    Ok(())
}

impl Block<'_> {
    fn given(&self, host: &mut dyn Host, input: &Input) -> Result<Given> {
        self.domain.values(host.target(), input).map(|it| it.map(|(name, value)| (name, value.bind()))).collect()
    }

    /// Runs one input in silence. `pages` are the only memory that is put back first, if they are given.
    fn run(&mut self, host: &mut dyn Host, input: &Input, pages: Option<&[usize]>) -> Option<Failure> {
        self.cases.rewind(host, pages);
        self.run_here(host, input)
    }

    fn run_here(&mut self, host: &mut dyn Host, input: &Input) -> Option<Failure> {
        match self.given(host, input) {
            Ok(given) => self.cases.run(host, given),
            Err(error) => Some(Failure::Statement(self.cases.statement.line.clone(), error, None)),
        }
    }

    fn shrink(
        &mut self,
        host: &mut dyn Host,
        input: Input,
        mut failure: Failure,
        is_aborted: impl Fn() -> bool,
    ) -> (Input, Failure) {
        let (symptom, end, fields) = (failure.symptom(), self.cases.instructions + SHRINKING, &self.domain.fields);
        let input = shrink(fields, input, |input| {
            let goes_on = self.cases.instructions < end && host.ending().is_none() && !is_aborted();
            let same = goes_on.then(|| self.run(host, input, None)).flatten().filter(|it| it.symptom() == symptom);
            same.map(|same| failure = same).is_some()
        });
        (input, failure)
    }

    fn report(&mut self, host: &mut dyn Host, input: &Input, failure: Failure, file: Option<&str>) -> Report {
        let failure = match self.given(host, input) {
            Ok(given) => self.cases.retell(host, given, failure),
            Err(_) => failure,
        };
        let values = self.domain.write(host.target(), input).into_iter().map(shorten);
        let mut notes = vec![format!("with {}", values.collect::<Vec<_>>().join(", "))];
        notes.extend(file.map(|file| format!("this input is stored in {file}")));
        let subject = self.domain.names().map(|name| &**name).collect::<Vec<_>>().join(",");
        Report { failure, kind: "fuzz", subject, sites: Vec::new(), notes, moment: None }
    }

    /// Takes part in a search. If this session runs the input that fails, it shrinks that and says how to store it.
    fn search(&mut self, host: &mut dyn Host, search: &Search, stored: &[Input]) {
        let fields = &self.domain.fields;
        let (known, checked, pages, first, tracer, failure) = Default::default();
        self.cases.looks_for_stuck = false;
        let mut searcher = Searcher { host, block: self, known, checked, pages, first, tracer, failure };
        let input = search.take_part(&mut searcher, fields, stored);
        let Some((input, failure)) = input.zip(searcher.failure) else { return };
        self.cases.looks_for_stuck = true;
        // The test shows these by itself.
        if stored.contains(&input) || failure.is_mistake() && Sample::of(fields).inputs.contains(&input) {
            return search.set_found(None);
        }
        host.target().machine.set_observer(None);
        let (input, failure) = self.shrink(host, input, failure, || search.is_aborted());
        let values = self.domain.write(host.target(), &input);
        search.set_found(Some(FoundFile::new(search.block.test.as_deref(), &values, &failure.headline())));
    }
}

/// A block, as a search drives it.
struct Searcher<'a, 'b> {
    host: &'a mut dyn Host,
    block: &'a mut Block<'b>,
    known: Arc<Edges>,
    /// The new edges after which this job has looked for stuck firmware.
    checked: Edges,
    pages: Vec<usize>,
    /// The block's count of instructions when the job began.
    first: u64,
    tracer: Option<Box<Tracer>>,
    /// That of the last input.
    failure: Option<Failure>,
}

impl Searcher<'_, '_> {
    fn run_plainly(&mut self, input: &Input) {
        // Until some pages are known, all memory is put back.
        self.failure = self.block.run(self.host, input, Some(&self.pages[..]).filter(|pages| !pages.is_empty()));
    }

    /// Runs an input once more if it is the first to take one of its `edges`, to see whether it leaves the firmware stuck.
    fn look_for_stuck(&mut self, input: &Input, edges: impl Iterator<Item = Edge>) {
        if self.failure.is_some() || !self.block.cases.runs_freely {
            return;
        }
        let count = self.checked.len();
        self.checked.extend(edges.filter(|edge| !self.known.contains(edge)));
        if self.checked.len() > count {
            self.block.cases.looks_for_stuck = true;
            self.run_plainly(input);
            self.block.cases.looks_for_stuck = false;
            NewEdges::take(&mut self.host.target().machine);
        }
    }
}

impl Subject for Searcher<'_, '_> {
    fn begin(&mut self, known: &Arc<Edges>, pages: &[usize]) {
        self.block.cases.rewind(self.host, None);
        NewEdges::watch(&mut self.host.target().machine, known);
        self.checked.clear();
        (self.known, self.pages, self.first) = (known.clone(), pages.into(), self.block.cases.instructions);
    }

    fn run(&mut self, input: &Input) -> Option<Vec<Edge>> {
        self.run_plainly(input);
        let edges = NewEdges::take(&mut self.host.target().machine);
        self.look_for_stuck(input, edges.iter().copied());
        self.failure.is_none().then_some(edges)
    }

    fn trace(&mut self, input: &Input) -> Option<Trace> {
        self.block.cases.rewind(self.host, Some(&self.pages));
        let parked = self.tracer.take().unwrap_or_default().start(&mut self.host.target().machine);
        self.failure = self.block.run_here(self.host, input);
        let (tracer, trace) = Tracer::finish(&mut self.host.target().machine, parked);
        self.tracer = Some(tracer);
        self.look_for_stuck(input, trace.edges.iter().map(|&(edge, _)| edge));
        self.failure.is_none().then_some(trace)
    }

    fn instructions(&self) -> u64 {
        self.block.cases.instructions - self.first
    }

    fn changed_pages(&mut self) -> Vec<usize> {
        // An input that has ended the session cannot be run again, and any other would fail in its place.
        if self.host.ending().is_some() {
            return Vec::new();
        }
        self.host.target().machine.changed_pages(&self.block.cases.start.state)
    }
}
