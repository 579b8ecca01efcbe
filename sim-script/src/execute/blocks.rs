//! `test` blocks: the machine that each starts on, its hooks, and what ends with it.

use blessim_debug::Error;
use blessim_debug::calls::Calls;
use blessim_debug::frames::refuse_failed_assertion;
use blessim_debug::losses::Losses;
use blessim_debug::spies::Spies;

use super::{execute_all, later, spy, stub, unreached};
use crate::bookings::Bookings;
use crate::flow::{Flow, Halt, halt};
use crate::heard::Heard;
use crate::host::Host;
use crate::report::{accounted, brief, complain, complain_of_check, keep_loose_findings, reported};
use crate::results::{Case, Verdict};
use crate::runs::start_up;
use crate::script::{Carried, Context, Fresh, Running, Settings, Test};
use crate::syntax::{Fate, Kind, Line, Moment, Statement, starts_test_or_check};

pub fn add_hook(host: &mut dyn Host, moment: Moment, statement: &Statement) -> Flow {
    let script = host.script();
    if script.is_in_test() {
        halt!("a hook is for the tests that follow it, and cannot be made inside one; is an `end` missing?");
    }
    script.recording.note_block(statement);
    if let Some((line, at)) = script.suite.add_hook(moment, statement) {
        let message = format!("this hook never ran, as the one in line {} replaces it", statement.line.number);
        complain_of_check(host, &line, Error::new(message).at(at));
    }
    Ok(())
}

pub fn test(host: &mut dyn Host, statement: &Statement) -> Flow {
    if host.script().is_in_test() || host.script().nesting.runs > 0 {
        halt!("a test cannot start inside another; is an `end` missing?");
    }
    let test = test_of(host, statement).expect("it is a test");
    let suite = &mut host.script().suite;
    if test.reset {
        suite.passed_over.clear();
    }
    if !suite.selects(&test) {
        suite.passed_over.push(test);
        return Ok(());
    }
    let failures = host.script().failures;
    // A test that goes on from others needs them, selected or not.
    for test in std::mem::take(&mut host.script().suite.passed_over).into_iter().chain([test]) {
        accounted(host, |host| run(host, test));
    }
    if host.script().failures != failures {
        statement.note(Fate::CutShort);
    }
    if host.ending().is_some() { Err(Halt::Leaving) } else { Ok(()) }
}

/// Reports a statement that cannot be read. If it is a test, that test has failed.
pub fn refuse(host: &mut dyn Host, statement: &Statement, line: &Line, error: Error) {
    let test = if host.script().is_in_test() { None } else { test_of(host, statement) };
    if let Some(test) = &test {
        host.script().running = Some(Running::new(&test.title, None));
    }
    let mut has_checks = false;
    statement.walk(&mut |inner| has_checks |= starts_test_or_check(&inner.line.text, inner.at));
    if has_checks {
        complain_of_check(host, line, error)
    } else {
        complain(host, line, error)
    }
    if let Some(test) = test {
        close(host, test, false, None);
    }
}

fn test_of(host: &mut dyn Host, statement: &Statement) -> Option<Test> {
    let (Kind::Test { name, reset, fails }, Some(body)) = (&statement.kind, statement.body.clone()) else {
        return None;
    };
    let contexts = host.script().nesting.contexts.clone();
    let turns = contexts.iter().filter_map(|context| match context {
        Context::Turn(name, value) => Some(format!("{name} = {}", brief(host, value))),
        Context::Row(file, number, _) => Some(format!("{file}:{number}")),
        _ => None,
    });
    let turns: Vec<_> = turns.collect();
    let title = if turns.is_empty() { name.to_string() } else { format!("{name} ({})", turns.join(", ")) };
    let script = host.script();
    script.suite.note_test(&statement.line.file);
    Some(Test {
        name: script.suite.names.unique(&title),
        title,
        reset: *reset,
        fails: fails.clone(),
        body,
        line: statement.line.clone(),
        at: statement.at,
        names: script.names.locals.clone(),
        recording: script.recording.is_on,
    })
}

fn save(host: &mut dyn Host) -> Settings {
    let debugger = host.debugger();
    let hooks = debugger.hooks.save(&debugger.target);
    Settings { hooks, procedures: host.script().procedures.clone(), host: host.save_settings() }
}

/// Puts settings in force, and gives those that were.
fn restore(host: &mut dyn Host, mut settings: Settings) -> Settings {
    let debugger = host.debugger();
    debugger.hooks.swap(&mut debugger.target, &mut settings.hooks);
    std::mem::swap(&mut host.script().procedures, &mut settings.procedures);
    host.swap_settings(&mut *settings.host);
    settings
}

fn run(host: &mut dyn Host, test: Test) {
    let suite = &mut host.script().suite;
    if !test.reset && matches!(suite.previous, Some(None)) {
        let case = Case { name: test.name, verdict: Verdict::Skipped, checked: false, findings: Vec::new() };
        return add_case(host, &test.title, case);
    }
    let (carried, displaced) = (suite.previous.take().flatten().filter(|_| !test.reset), suite.displaced.take());
    keep_loose_findings(host);
    host.script().running = Some(Running::new(&test.title, test.fails.clone()));
    host.script().blocks.test = Some((test.name.clone(), 0));
    spy::flush(host);
    if let Some(settings) = displaced {
        restore(host, settings);
    }
    let started = if test.reset { start_afresh(host) } else { Ok(()) };
    let outer = save(host);
    let script = host.script();
    let checks = script.checks;
    let outer_recording = std::mem::replace(&mut script.recording.is_on, test.recording);
    let outer_locals = std::mem::replace(&mut script.names.locals, test.names.clone());
    let outer_frame = script.names.frame.replace(test.names.len());

    let flow = started.and_then(|()| go_through(host, &test, carried));
    _ = reported(host, &test.line, test.at, flow);
    if running(host).has_failed_without_mistake() {
        unreached::look_for_slips(host, &test.body);
    }
    judge_ending(host, &test);

    let script = host.script();
    let names = std::mem::replace(&mut script.names.locals, outer_locals).split_off(test.names.len());
    (script.names.frame, script.recording.is_on) = (outer_frame, outer_recording);
    let checked = script.checks > checks || test.fails.is_some();
    let settings = if host.debugger().hooks.get::<Calls>().is_paused() {
        host.script().suite.displaced = Some(outer);
        save(host)
    } else {
        let settings = restore(host, outer);
        // The test has judged the bookings that it started with.
        if test.reset {
            host.debugger().hooks.get_mut::<Bookings>().settle();
        }
        settings
    };
    close(host, test, checked, Some(Carried { settings, names }));
}

/// Puts the machine as it is when `main` starts.
fn start_afresh(host: &mut dyn Host) -> Flow {
    let (losses, target) = host.debugger().hook::<Losses>();
    losses.put_aside(target);
    host.script().released = None;
    let Fresh { state, heard, images } = match host.script().suite.fresh.clone() {
        Some(fresh) => fresh,
        None => run_to_main(host)?,
    };
    let has_loaded = std::mem::take(&mut host.script().suite.has_loaded);
    let debugger = host.debugger();
    if has_loaded {
        debugger.hooks.before_load(&mut debugger.target);
    }
    debugger.restore_machine(&state);
    if has_loaded {
        debugger.target.program.keep_images(images);
        debugger.hooks.program_changed(&mut debugger.target);
    }
    *debugger.hooks.get_mut() = heard;
    debugger.begin_test(true);
    debugger.hooks.get_mut::<Bookings>().restart(&debugger.target.machine);
    host.script().suite.judged_stubs = stub::next_number(host);
    Ok(())
}

/// Runs the start-up code from a reset, for the first test and all after it.
fn run_to_main(host: &mut dyn Host) -> Flow<Fresh> {
    let origin = host.script().suite.origin.take();
    let debugger = host.debugger();
    match origin {
        Some(origin) => debugger.restore_machine(&origin),
        None if debugger.target.machine.since_reset().instructions > 0 => debugger.target.machine.reset(),
        None => {}
    }
    // What is spied on or booked starts at `main`, as it must for the tests that are given a copy.
    let hooks = debugger.hooks.save(&debugger.target);
    debugger.begin_test(true);
    let (spies, target) = debugger.hook::<Spies>();
    spies.remove_all(target);
    *debugger.hooks.get_mut() = Bookings::default();
    *debugger.hooks.get_mut() = Heard::default();
    let started = start_up(host);
    let debugger = host.debugger();
    debugger.hooks.restore(&mut debugger.target, &hooks);
    started?;
    let (heard, images) = (debugger.hooks.get::<Heard>().clone(), debugger.target.program.image_count());
    let fresh = Fresh { state: debugger.snapshot().state, heard, images };
    Ok(host.script().suite.fresh.insert(fresh).clone())
}

fn go_through(host: &mut dyn Host, test: &Test, carried: Option<Carried>) -> Flow {
    match carried {
        Some(Carried { settings, names }) => {
            restore(host, settings);
            host.debugger().begin_test(false);
            host.script().names.locals.extend(names);
        }
        None if test.reset => run_hooks(host, Moment::Reset)?,
        None => halt!("`noreset` goes on from the test before, and there is none"),
    }
    let flow = run_hooks(host, Moment::Setup).and_then(|()| {
        host.script().has_expected = false;
        run_block(host, &test.body)
    });
    spy::flush(host);
    // What teardown itself causes need not be expected, unless it expects something too.
    let mut expects = std::mem::take(&mut host.script().has_expected);
    test.body
        .iter()
        .for_each(|statement| statement.walk(&mut |inner| expects |= matches!(inner.kind, Kind::Expect(_))));
    let left = if expects { spy::check_none_left(host) } else { Ok(()) };
    let flow = reported(host, &test.line, test.at, flow);
    let flow = run_hooks(host, Moment::Teardown).and(flow);
    let left_firmware = host.judge_ending();
    stub::judge(host, 0, flow.is_ok()).and(flow)?;
    refuse_failed_assertion(host.target())?;
    left_firmware?;
    later::judge(host)?;
    Ok(if host.script().has_expected { spy::check_none_left(host) } else { left }?)
}

fn run_hooks(host: &mut dyn Host, moment: Moment) -> Flow {
    host.script().suite.hooks(moment).iter().try_for_each(|body| run_block(host, body))
}

fn run_block(host: &mut dyn Host, block: &[Statement]) -> Flow {
    match execute_all(host, block) {
        Err(Halt::Return(_)) => halt!("`return` is outside any procedure or stub"),
        flow => flow,
    }
}

fn running(host: &mut dyn Host) -> &mut Running {
    host.script().running.as_mut().expect("a test is running")
}

/// A test that is meant to fail must have, and no test may be cut short.
fn judge_ending(host: &mut dyn Host, test: &Test) {
    if running(host).is_meant_to_fail() {
        for text in host.target().findings.take().iter().map(ToString::to_string) {
            running(host).note(&text, &text, false);
        }
    }
    if let Some(error) = running(host).settle_wanted() {
        complain(host, &test.line, error.at(test.at));
    }
    if let Some(why) = host.ending().filter(|_| !running(host).has_failed()) {
        let message = format!("the test did not reach its end: {}", why.message);
        complain(host, &test.line, Error { message, ..why }.at(test.at));
    }
    spy::flush(host);
}

fn close(host: &mut dyn Host, test: Test, checked: bool, carried: Option<Carried>) {
    let instructions = host.target().machine.counters().instructions;
    let findings = host.target().findings.take();
    let script = host.script();
    let verdict = match script.running.take().expect("a test is running").into_verdict() {
        Verdict::Passed if !findings.is_empty() => Verdict::Failed(String::new()),
        verdict => verdict,
    };
    (script.suite.ended, script.blocks.test) = (Some(instructions), None);
    script.suite.previous = Some(carried.filter(|_| verdict == Verdict::Passed));
    add_case(host, &test.title, Case { name: test.name, verdict, checked, findings });
}

fn add_case(host: &mut dyn Host, title: &str, case: Case) {
    let word = match case.verdict {
        Verdict::Passed => "passed",
        Verdict::Failed(_) | Verdict::Mistaken(_) => "FAILED",
        Verdict::Skipped => "skipped",
    };
    host.print(&format!("{word}: {title}"));
    host.script().results.cases.push(case);
}
