//! Options, and the rows of the commands that set them and the classes of error.

use blessim_core::numbers::{parse_number, parse_oscillator};

use crate::console::Console;
use crate::console::error_classes::{ErrorClass, ErrorClasses};
use crate::console::language::{Args, Command, Format, Word};
use crate::error::{Error, Result, choose, fail};
use crate::flags::parse_switch;
use crate::host::SinkId;
use crate::settings::set_frequency;

pub const COMMANDS: &[Command] = &[
    Command::new("get option", "[OPTION]", "Show an option, or all of them.", "get opt xtal", get),
    Command::new("show option", "[OPTION]", "The same as `get option`.", "show opt", get),
    Command::new(
        "set option",
        "OPTION VALUE",
        "Set an option, given by its name or its number.",
        "set opt selfjump_stop 1",
        set,
    ),
    Command::new(
        "show error",
        "",
        "List the classes of error, and whether each stops a run.",
        "show error",
        list_errors,
    ),
    Command::new("get error", "", "The same as `show error`.", "get error", list_errors),
    Command::new(
        "set error",
        "CLASS on|off|unset",
        "Say whether a class of error stops a run. One that is unset follows the class above it.",
        "set error stack off",
        set_error,
    ),
];

enum Value {
    Switch(fn(&mut Console) -> &mut bool),
    /// How to show it, and how to set it.
    Other(fn(&mut Console) -> String, fn(&mut Console, Word) -> Result),
}

/// Each option's name, help and value. Its number is its place here, so new ones go last.
const OPTIONS: &[(&str, &str, Value)] = &[
    ("analyzer", "Accepted, and has no effect", Value::Switch(|console| &mut console.options.analyzer)),
    ("beep_break", "Ring the bell at a breakpoint (-B)", Value::Switch(|console| &mut console.options.beep_break)),
    (
        "black_and_white",
        "Use no colour (-b)",
        Value::Other(|console| truth(console.out.sink(SinkId::STDOUT).colours.is_none()), set_plain),
    ),
    ("debug", "Report each interrupt that is taken (-V)", Value::Switch(|console| &mut console.options.debug)),
    (
        "echo_script",
        "Show a breakpoint's commands before they run",
        Value::Switch(|console| &mut console.options.echo_script),
    ),
    (
        "expression_format",
        "How values are shown",
        Value::Other(|console| format!("{:?}", console.options.expression_format.letters()), set_format),
    ),
    ("irq_stop", "Stop when an interrupt is taken", Value::Switch(|console| &mut console.options.irq_stop)),
    ("label_width", "The room for labels in dumps, or -1", Value::Other(label_width, set_label_width)),
    ("null_prompt", "Prompt with one NUL byte (-P)", Value::Switch(|console| &mut console.terminals.prompt.is_null)),
    (
        "prompt",
        "The prompt (-p)",
        Value::Other(|console| format!("{:?}", console.terminals.prompt.text.as_deref().unwrap_or("> ")), set_prompt),
    ),
    (
        "selfjump_stop",
        "Stop at an instruction that jumps to itself",
        Value::Switch(|console| &mut console.options.selfjump_stop),
    ),
    (
        "writable_flash",
        "Accepted, and has no effect (-w)",
        Value::Switch(|console| &mut console.options.writable_flash),
    ),
    (
        "xtal",
        "The oscillator, in hertz (-X)",
        Value::Other(|console| format!("{:.3}", console.debugger.target.frequency()), set_xtal),
    ),
];

pub fn option_names() -> impl Iterator<Item = &'static str> {
    OPTIONS.iter().map(|option| option.0)
}

fn truth(value: bool) -> String {
    if value { "TRUE" } else { "FALSE" }.into()
}

fn set_plain(console: &mut Console, word: Word) -> Result {
    if parse_switch(word.text)? {
        [SinkId::STDOUT, SinkId::STDERR, console.out.answers]
            .into_iter()
            .for_each(|sink| console.out.sink(sink).colours = None);
    }
    Ok(())
}

fn set_format(console: &mut Console, word: Word) -> Result {
    Format::parse(word).map(|format| console.options.expression_format = format)
}

fn label_width(console: &mut Console) -> String {
    console.options.label_width.map_or("-1".into(), |width| width.to_string())
}

fn set_label_width(console: &mut Console, word: Word) -> Result {
    console.options.label_width = match parse_number(word.text) {
        Some(width @ ..=200) => Some(width as usize),
        _ if word.text == "-1" => None,
        _ => fail!("the width is -1, or from 0 to 200"),
    };
    Ok(())
}

fn set_prompt(console: &mut Console, word: Word) -> Result {
    word.unescape().map(|text| console.terminals.prompt.text = Some(String::from_utf8_lossy(&text).into()))
}

fn set_xtal(console: &mut Console, word: Word) -> Result {
    set_frequency(console, parse_oscillator(word.text).map_err(Error::new)?)
}

fn find(word: Word) -> Result<usize> {
    match (word.unquoted().text, parse_number(word.text)) {
        (_, Some(number)) if number < OPTIONS.len() as u64 => Ok(number as usize),
        (name, _) if name.starts_with("color_") => fail!("this option is left out of blessim; -o sets colours"),
        (name, _) => choose("option", name, option_names().zip(0..)),
    }
}

fn get(console: &mut Console, args: &mut Args) -> Result {
    for number in args.optional(|args| args.with(find))?.map_or(0..OPTIONS.len(), |number| number..number + 1) {
        let (name, help, value) = &OPTIONS[number];
        let value = match value {
            Value::Switch(switch) => truth(*switch(console)),
            Value::Other(show, _) => show(console),
        };
        say!(console, "{number:2}. {name}(by blessim): {value} - {help}");
    }
    Ok(())
}

fn set(console: &mut Console, args: &mut Args) -> Result {
    let value = &OPTIONS[args.with(find)?].2;
    args.with(|word| match value {
        Value::Switch(switch) => parse_switch(word.unquoted().text).map(|on| *switch(console) = on),
        Value::Other(_, set) => set(console, word.unquoted()),
    })
}

fn list_errors(console: &mut Console, _: &mut Args) -> Result {
    for ErrorClass { name, depth, setting, applies } in console.debugger.hooks.get::<ErrorClasses>().all() {
        let setting = setting.map_or("unset", |on| if on { "on" } else { "off" });
        say!(console, "{}error: {name} [{setting}/{}]", "  ".repeat(depth), if applies { "ON" } else { "OFF" });
    }
    Ok(())
}

fn set_error(console: &mut Console, args: &mut Args) -> Result {
    let classes = console.debugger.hooks.get_mut::<ErrorClasses>();
    let names = classes.all().map(|class| class.name).zip(0..);
    let class = args.with(|word| choose("class of error", word.unquoted().text, names))?;
    classes
        .set(class, args.with(|word| if word.text == "unset" { Ok(None) } else { parse_switch(word.text).map(Some) })?);
    Ok(())
}
